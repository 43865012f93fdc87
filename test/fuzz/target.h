#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

/// What all fuzz targets share. docs/fuzzing.md says how to run them.
namespace nnc::fuzz {

/// Each target defines this. It gives `bytes` to its reader, and returns whether they were
/// accepted. It catches a refusal; any other exception is a finding, and ends the process.
bool accepts(std::string_view bytes);

/// Writes a file in a folder that lasts as long as the process, and returns its path.
std::string scratchFile(std::string_view name, std::string_view bytes);

} // namespace nnc::fuzz

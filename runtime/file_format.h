#pragma once

#include <string>
#include <string_view>

namespace nnc::runtime {

enum class FileRole { Model, Weights, Data };

/// How much of a file `refuseForeignFile` looks at.
inline constexpr size_t kFormatBytes = 512;

/// Throws nnc::Error, saying what the file is, if `bytes` start like something that cannot serve in
/// `role`: a PyTorch file, a Git LFS pointer, a web page, weights given as data, nothing at all.
void refuseForeignFile(const std::string& path, std::string_view bytes, FileRole role);

/// Reports a file that ends too soon. `evidence` says how that shows.
[[noreturn]] void failCutOff(const std::string& path, std::string_view evidence);

} // namespace nnc::runtime

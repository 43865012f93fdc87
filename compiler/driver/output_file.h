#pragma once

#include "runtime/files.h"

#include <span>
#include <string>
#include <string_view>

/// Writing results, and finding out before any long work that it would fail or do harm.
namespace nnc {

using Streams = runtime::AtomicFile::Streams;

/// Replaces the file all at once, as runtime::AtomicFile does, or writes to the pipe or device.
void writeFile(const std::string& path, std::string_view bytes);

/// Throws UserError if anything that was printed has not reached standard output.
void flushStandardOutput();

/// Throws UsageError if the name promises another format. `others` tells the user what else the
/// option can write.
void requireExtension(std::string_view flag, const std::string& path, std::string_view extension,
                      std::string_view others = {});

/// Throws UsageError if an output is, under any name, another output, an input, or a data file in a
/// folder that is an input.
void refuseOverwriting(std::span<const std::string> outputs, std::span<const std::string> inputs);

/// Does `refuseOverwriting`. Also fails if an input is missing, if an output cannot be created, or
/// if it is a C header that nnc did not write.
void checkFiles(std::span<const std::string> outputs, std::span<const std::string> inputs,
                Streams streams);

/// Fails unless a file of this size could be written there now. What is at `path` stays.
void requireRoom(const std::string& path, size_t bytes);

} // namespace nnc

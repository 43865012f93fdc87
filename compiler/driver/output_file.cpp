#include "driver/output_file.h"

#include "codegen/header.h"
#include "data/folder.h"
#include "driver/command_line.h"

#include <llvm/ADT/StringRef.h>

#include <algorithm>
#include <filesystem>
#include <iostream>

namespace nnc {
namespace {

namespace fs = std::filesystem;

/// Formats that a user might hope for, or have a file of.
constexpr std::string_view kKnownExtensions[] = {
    ".csv",  ".dot", ".jpeg", ".jpg", ".json", ".net",         ".nnir", ".npy", ".npz", ".o",
    ".onnx", ".pdf", ".png",  ".pt",  ".pth",  ".safetensors", ".so",   ".svg", ".txt"};

/// A path that cannot be looked at counts as missing; opening it will say why.
fs::file_status statusOf(const std::string& path) {
  std::error_code ignored;
  return fs::status(path, ignored);
}

/// A pipe or a device, which writing does not replace.
bool isStream(const std::string& path) {
  return fs::is_other(statusOf(path));
}

bool sameFile(const std::string& a, const std::string& b) {
  std::error_code ignored;
  return fs::equivalent(a, b, ignored);
}

/// Neither file need exist.
bool samePlace(const fs::path& a, const fs::path& b) {
  return sameFile(a, b) ||
         (a.filename() == b.filename() && sameFile("." / a.parent_path(), "." / b.parent_path()));
}

void refuseOverwritingInput(const std::string& output, const std::string& input) {
  const bool isFolder = fs::is_directory(statusOf(input));
  for (const std::string& file : isFolder ? data::dataFilesIn(input) : std::vector{input})
    if (sameFile(output, file))
      failUsage("the output {} would overwrite the input {}", output, file);
}

void refuseForeignHeader(const std::string& path) {
  if (path.ends_with(".h") && fs::is_regular_file(statusOf(path)) &&
      !runtime::MappedFile(path).bytes().starts_with(kHeaderMark))
    fail("{} was not written by nnc, and would be overwritten; move it, or choose another -o",
         path);
}

void requireExisting(const std::string& path) {
  if (std::error_code error; !fs::exists(fs::status(path, error)))
    fail("cannot read {}: {}", path, error.message());
}

} // namespace

void writeFile(const std::string& path, std::string_view bytes) {
  runtime::AtomicFile file(path, Streams::Allow);
  file.write(bytes);
  file.commit();
}

void flushStandardOutput() {
  if (!std::cout.flush())
    fail("cannot write to standard output");
}

void requireExtension(std::string_view flag, const std::string& path, std::string_view extension,
                      std::string_view others) {
  const std::string given = llvm::StringRef(fs::path(path).extension().native()).lower();
  if (given != extension && std::ranges::count(kKnownExtensions, given) != 0)
    failUsage("{} writes a {}{} file, not '{}'", flag, extension, others, path);
}

void refuseOverwriting(std::span<const std::string> outputs, std::span<const std::string> inputs) {
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (fs::is_regular_file(statusOf(outputs[i])))
      for (const std::string& input : inputs)
        refuseOverwritingInput(outputs[i], input);
    for (const std::string& earlier : outputs.first(i))
      if (!isStream(earlier) && samePlace(outputs[i], earlier))
        failUsage("two outputs would be written to {}", earlier);
  }
}

void checkFiles(std::span<const std::string> outputs, std::span<const std::string> inputs,
                Streams streams) {
  for (const std::string& input : inputs)
    requireExisting(input);
  refuseOverwriting(outputs, inputs);
  for (const std::string& output : outputs) {
    if (output == "-")
      failUsage("'-' would be a file of that name; standard output is /dev/stdout");
    refuseForeignHeader(output);
    // Closing a pipe after a trial would tell its reader that all has been written.
    if (streams == Streams::Refuse || !isStream(output))
      const runtime::AtomicFile trial(output, streams);
  }
}

void requireRoom(const std::string& path, size_t bytes) {
  // Free space says nothing of quotas and limits, so only writing tells.
  const std::string zeros(std::min<size_t>(bytes, 1 << 20), '\0');
  runtime::AtomicFile trial(path);
  for (size_t written = 0; written < bytes; written += zeros.size())
    trial.write(std::string_view(zeros).substr(0, bytes - written));
}

} // namespace nnc

#include "remote_program.h"

#include "driver/external_tool.h"
#include "driver/output_file.h"
#include "support/error.h"

#include <llvm/Support/FileSystem.h>
#include <llvm/TargetParser/Triple.h>

#include <cstring>
#include <filesystem>

namespace nnc::test {
namespace {

std::string convertInShell(const std::string& command, std::vector<std::string> words,
                           std::string_view input, std::string_view suffix) {
  words.insert(words.begin(), {"-c", command + R"( "$@")", "sh"});
  return convertWith("sh", words, input, suffix);
}

} // namespace

RemoteProgram::RemoteProgram(std::string_view object, const std::string& triple,
                             const std::string& link, std::string run)
    : run_(std::move(run)),
      sizeType_(llvm::Triple(triple).isArch32Bit() ? DType::U32 : DType::U64) {
  namespace fs = std::filesystem;
  const std::string program = convertInShell(link, {}, object, ".o");
  if (const std::error_code error = llvm::sys::fs::createTemporaryFile("nnc", "", path_))
    fail("cannot make a temporary file: {}", error.message());
  writeFile(path_.c_str(), program);
  fs::permissions(path_.c_str(), fs::perms::owner_exec, fs::perm_options::add);
}

RemoteProgram::~RemoteProgram() {
  std::ignore = llvm::sys::fs::remove(path_);
}

int RemoteProgram::call(const std::string& function, const std::vector<GuardedBuffer*>& arguments,
                        size_t count, int threads) const {
  std::vector<std::string> words = {std::string(path_), function, std::to_string(count),
                                    std::to_string(threads)};
  std::string contents;
  for (const GuardedBuffer* buffer : arguments) {
    words.push_back(buffer != nullptr ? std::to_string(buffer->size()) : "null");
    if (buffer != nullptr)
      contents.append(static_cast<const char*>(buffer->data()), buffer->size());
  }
  const std::string answer = convertInShell(run_, words, contents, ".bin");
  ensure(answer.size() == contents.size() + 1, "the answer is the arguments and a status");

  const char* next = answer.data();
  for (const GuardedBuffer* buffer : arguments) {
    if (buffer == nullptr)
      continue;
    // A change to a read-only buffer faults here, as it would have in this process.
    if (std::memcmp(buffer->data(), next, buffer->size()) != 0)
      std::memcpy(buffer->data(), next, buffer->size());
    next += buffer->size();
  }
  return *next;
}

} // namespace nnc::test

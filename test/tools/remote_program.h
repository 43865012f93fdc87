#pragma once

#include "graph/dtype.h"
#include "guarded_buffer.h"

#include <llvm/ADT/SmallString.h>

#include <vector>

namespace nnc::test {

/// An object that is linked with serve_calls.c, and called in another process: under an emulator,
/// say. The object's name must be kRemoteName.
class RemoteProgram {
public:
  /// Both are shell commands. `link` is given `OBJECT -o PROGRAM`, and `run` the program and its
  /// arguments.
  RemoteProgram(std::string_view object, const std::string& triple, const std::string& link,
                std::string run);
  RemoteProgram(const RemoteProgram&) = delete;
  RemoteProgram& operator=(const RemoteProgram&) = delete;
  ~RemoteProgram();

  /// The target's size_t.
  DType sizeType() const { return sizeType_; }

  /// Calls the nnc_function of this name, and returns its status. Arguments may be null.
  int call(const std::string& function, const std::vector<GuardedBuffer*>& arguments, size_t count,
           int threads) const;

private:
  llvm::SmallString<128> path_;
  std::string run_;
  DType sizeType_;
};

inline constexpr const char* kRemoteName = "served";

} // namespace nnc::test

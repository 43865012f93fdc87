#include "driver/process.h"

#include "driver/dispatch.h"

#include <llvm/Support/ErrorHandling.h>

#include <csignal>
#include <new>
#include <string_view>
#include <tuple>
#include <unistd.h>

namespace nnc {
namespace {

/// Allocates nothing and runs no destructor.
[[noreturn]] void exitAtOnce(std::string_view message) {
  std::ignore = write(STDERR_FILENO, message.data(), message.size());
  _exit(1);
}

/// Large files are mapped, and this is how a read past the end of one shows.
void reportShrunkenFile(int /*signal*/) {
  exitAtOnce("nnc: error: a file was cut short while it was being read\n");
}

/// An exception would not do, since LLVM corrupts its memory when one passes through it.
void reportOutOfMemory() {
  exitAtOnce("nnc: error: out of memory\n");
}

} // namespace

int runProcess(const std::vector<std::string>& words) {
  std::signal(SIGBUS, reportShrunkenFile);
  // A write past `ulimit -f` then fails like any other.
  std::signal(SIGXFSZ, SIG_IGN);
  std::set_new_handler(reportOutOfMemory);
  llvm::install_bad_alloc_error_handler([](void*, const char*, bool) { reportOutOfMemory(); });
  return runCommandLine(words);
}

} // namespace nnc

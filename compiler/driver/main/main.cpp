#include "driver/dispatch.h"

#include <csignal>
#include <string_view>
#include <tuple>
#include <unistd.h>

namespace {

/// Large files are mapped, and this is how a read past the end of one shows.
void reportShrunkenFile(int /*signal*/) {
  constexpr std::string_view kMessage =
      "nnc: error: a file was cut short while it was being read\n";
  std::ignore = write(STDERR_FILENO, kMessage.data(), kMessage.size());
  _exit(1);
}

} // namespace

int main(int argc, char** argv) {
  std::signal(SIGBUS, reportShrunkenFile);
  // A write past `ulimit -f` then fails like any other.
  std::signal(SIGXFSZ, SIG_IGN);
  return nnc::runCommandLine({argv + 1, argv + argc});
}

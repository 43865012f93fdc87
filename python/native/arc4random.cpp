#include <cstdint>
#include <cstdlib>
#include <unistd.h>

/// LLVM calls this, and nothing else that is new in glibc 2.36. With a copy of its own, the wheel
/// runs on Ubuntu 22.04 too.
extern "C" uint32_t arc4random() noexcept {
  uint32_t bits = 0;
  if (getentropy(&bits, sizeof bits) != 0)
    std::abort();
  return bits;
}

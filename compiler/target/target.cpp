#include "target/target.h"

namespace nnc {

Target Target::sse() {
  return {.lanes = 4, .registers = 15, .level2Bytes = 256 << 10}; // One register holds products.
}

Target Target::avx() {
  return {.registers = 15, .level2Bytes = 256 << 10};
}

Target Target::avx2() {
  return {};
}

Target Target::avx512() {
  return {.lanes = 16, .registers = 32, .level2Bytes = 1 << 20};
}

Target Target::neon() {
  return {.lanes = 4, .registers = 32, .multiplyAddsInFlight = 16, .level1Bytes = 64 << 10};
}

Target Target::wasm() {
  return {.lanes = 4, .registers = 14}; // On x86, engines keep a register for themselves too.
}

Target Target::gpu() {
  return {.mostGroupMembers = 1,
          .elementsPerLaunch = 4096,
          .tilesHoldWindows = false,
          .productsChooseLayouts = false};
}

} // namespace nnc

#include "target/target.h"

#include <algorithm>

namespace nnc {
namespace {

using enum DType;

/// `pmaddwd`, whose sums take an addition of their own.
constexpr MatrixInstruction kPairs{.terms = 2, .left = I16, .right = I16, .speedup = 1.5};
/// `vpmaddubsw`, then that. Its sums of two products would saturate with larger weights.
constexpr MatrixInstruction kSmallBytes{
    .terms = 4, .left = U8, .right = I8, .speedup = 1.95, .largestRight = 64};
/// NEON's `smlal`.
constexpr MatrixInstruction kWidening{.left = I16, .right = I16};
/// `vpdpwssd` and `vpdpbusd`.
constexpr MatrixInstruction kVnniPairs{.terms = 2, .left = I16, .right = I16, .speedup = 2};
constexpr MatrixInstruction kVnniBytes{.terms = 4, .left = U8, .right = I8, .speedup = 4};
/// `sdot`.
constexpr MatrixInstruction kSignedBytes{.terms = 4, .left = I8, .right = I8, .speedup = 4};
/// `vdpbf16ps`.
constexpr MatrixInstruction kBf16Pairs{.terms = 2, .left = BF16, .right = BF16, .speedup = 2};
/// `tdpbusd` and `tdpbf16ps`.
constexpr MatrixInstruction kAmxBytes{16, 16, 64, U8, I8, 16};
constexpr MatrixInstruction kAmxBf16{16, 16, 32, BF16, BF16, 8};

Target with(Target target, const MatrixInstruction& fastest) {
  target.dots.insert(target.dots.begin(), fastest);
  return target;
}

} // namespace

std::optional<MatrixInstruction> Target::dotFor(DType left, DType right) const {
  const auto row = std::ranges::find_if(
      dots, [&](const MatrixInstruction& dot) { return dot.takes(left, right); });
  return row == dots.end() ? std::nullopt : std::optional(*row);
}

Target Target::withVnni() const {
  Target target = *this;
  target.dots = {kVnniBytes, kVnniPairs};
  return target;
}

Target Target::withNeonDot() const {
  return with(*this, kSignedBytes);
}

Target Target::withBf16Dot() const {
  return with(*this, kBf16Pairs);
}

Target Target::withAmx() const {
  Target target = withVnni().withBf16Dot();
  target.tileDots = {kAmxBytes, kAmxBf16};
  return target;
}

Target Target::sse() {
  // One register holds products.
  return {.lanes = 4, .registers = 15, .level2Bytes = 256 << 10, .dots = {kPairs}};
}

Target Target::avx() {
  return {.registers = 15, .level2Bytes = 256 << 10, .dots = {kPairs}};
}

Target Target::avx2() {
  return {.dots = {kSmallBytes, kPairs}};
}

Target Target::avx512() {
  return {.lanes = 16, .registers = 32, .level2Bytes = 1 << 20, .dots = {kSmallBytes, kPairs}};
}

Target Target::neon() {
  return {.lanes = 4,
          .registers = 32,
          .multiplyAddsInFlight = 16,
          .level1Bytes = 64 << 10,
          .dots = {kWidening}};
}

Target Target::wasm() {
  // On x86, engines keep a register for themselves too.
  return {.lanes = 4, .registers = 14, .dots = {kPairs}};
}

Target Target::gpu() {
  return {.mostGroupMembers = 1,
          .elementsPerLaunch = 4096,
          .tilesHoldWindows = false,
          .productsChooseLayouts = false};
}

} // namespace nnc

#pragma once

#include "target/matrix_instruction.h"

#include <cstdint>
#include <optional>
#include <vector>

namespace nnc {

/// What the cost model knows about a CPU. It is apart from LLVM's feature flags, so a schedule made
/// for one target can be compiled for, and checked on, any machine.
struct Target {
  /// Floats in a vector register.
  int64_t lanes = 8;
  int64_t registers = 16;
  /// How many multiply-adds must be in flight to hide their latency.
  int64_t multiplyAddsInFlight = 8;
  int64_t level1Bytes = 32 << 10;
  int64_t level2Bytes = 512 << 10;
  int64_t level3Bytes = 16 << 20;
  /// What one core can stream from the last cache, and from main memory.
  double level3BytesPerCycle = 16;
  double memoryBytesPerCycle = 6;

  /// For products of narrow types, fastest first. The last takes I16, and so any 8-bit numbers.
  std::vector<MatrixInstruction> dots;
  /// Those with tile registers. Each reads the panels of the row above that has the same types.
  std::vector<MatrixInstruction> tileDots;

  /// The largest pool that the code has to be fast on. It is correct on any.
  int64_t mostThreads = INT64_MAX;
  /// Skipping the weights of inputs that are zero makes a call's time depend on its data.
  bool maySkipZeros = true;

  // What fusion may count on.
  /// How many stored nodes may share a kernel's loops.
  int64_t mostGroupMembers = 16;
  /// Starting a kernel takes as long as computing this many elements.
  int64_t elementsPerLaunch = 0;
  /// Whether a register tile can hold whole windows of a pool.
  bool tilesHoldWindows = true;
  /// Whether a product is fast only if it has a say in the layout and halo of its first operand.
  bool productsChooseLayouts = true;

  /// The row that takes such operands.
  std::optional<MatrixInstruction> dotFor(DType left, DType right) const;

  // The same CPU with an extension.
  Target withVnni() const;
  Target withNeonDot() const;
  Target withBf16Dot() const;
  Target withAmx() const;

  static Target sse();
  static Target avx();
  static Target avx2();
  static Target avx512();
  static Target neon();
  static Target wasm();
  /// Only what fusion may count on has a meaning. The rest is in `Gpu`.
  static Target gpu();
};

} // namespace nnc

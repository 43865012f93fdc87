#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace stand_in {

struct Instruction;
struct Warp;

constexpr unsigned kWarpSize = 32;
/// Shared addresses start here, so that a null one is caught.
constexpr uint64_t kSharedBase = 1024;

/// A register. Constants and parameters are registers too, which a launch fills.
struct Operand {
  /// The row of the warp's register file with the low 32 bits of every lane.
  uint32_t row : 31 = 0;
  /// Whether the next row holds 32 more.
  bool wide : 1 = false;
};

constexpr Operand kThreadIndex{0}, kBlockIndex{1}, kBlockSize{2}, kGridSize{3};

enum class Flow : uint8_t {
  Next,
  /// Like Next, but all 32 lanes must take part.
  Collective,
  Barrier,
  Branch,
  Exit,
};

using Handler = void (*)(Warp&, const Instruction&);

struct Instruction {
  Handler run = nullptr;
  Flow flow = Flow::Next;
  bool flushesSubnormals = false;
  bool endsInPredicate = false;
  bool guardNegated = false;
  uint8_t operandCount = 0;
  std::optional<Operand> guard;
  uint32_t target = 0;
  /// In the order of the text. A vector is its elements; an address is a base and an offset.
  std::array<Operand, 14> operands;
  std::string_view text;
};

struct Kernel {
  std::string name;
  std::vector<Instruction> code;
  std::vector<Operand> parameters;
  std::vector<std::pair<Operand, uint64_t>> constants;
  uint32_t rows = kGridSize.row + 1;
  unsigned minThreads = 1;
  unsigned maxThreads = 1024;
  unsigned maxSharedBytes = 48 << 10;
  /// What each instruction's text points into.
  std::shared_ptr<const std::string> source;
};

} // namespace stand_in

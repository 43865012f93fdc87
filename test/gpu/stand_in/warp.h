#pragma once

#include "kernel.h"
#include "memory.h"

#include <bit>
#include <cmath>
#include <type_traits>

namespace stand_in {

/// One bit for each lane.
using Mask = uint32_t;
constexpr Mask kAllLanes = ~Mask{0};

template <typename T>
using Lanes = std::array<T, kWarpSize>;
struct alignas(64) Row : Lanes<uint32_t> {};

/// A cp.async that has been issued and not yet waited for.
struct PendingCopy {
  std::byte* destination;
  std::array<std::byte, 16> data;
  uint32_t group;
  uint8_t bytes;
  uint8_t lane;
};

/// What an instruction works on.
struct Warp {
  std::vector<Row> rows;
  Mask active = 0;
  const Memory* global = nullptr;
  Region shared;
  std::vector<PendingCopy> pendingCopies;
  Lanes<uint32_t> committedGroups{};

  /// One lane of a register. A narrower type takes its low bits.
  template <typename T>
  T read(Operand source, unsigned lane) const {
    const Row* row = &rows[source.row];
    if constexpr (sizeof(T) == 8)
      return std::bit_cast<T>(row[0][lane] | uint64_t{row[1][lane]} << 32);
    else if constexpr (std::is_same_v<T, float>)
      return std::bit_cast<T>(row[0][lane]);
    else
      return static_cast<T>(row[0][lane]);
  }

  /// Sets the active lanes of a register to `value(lane)`, extended if the register is wider.
  /// `value` is called for the inactive lanes too.
  template <typename T, typename Value>
  void write(Operand destination, Value value) {
    Row low, high;
    for (unsigned lane = 0; lane < kWarpSize; ++lane) {
      const uint64_t bits = toBits<T>(value(lane));
      low[lane] = bits;
      if constexpr (sizeof(T) == 8)
        high[lane] = bits >> 32;
    }
    commit(destination.row, low);
    if (!destination.wide)
      return;
    if constexpr (sizeof(T) < 8)
      for (unsigned lane = 0; lane < kWarpSize; ++lane)
        high[lane] = std::is_signed_v<T> ? static_cast<int32_t>(low[lane]) >> 31 : 0;
    commit(destination.row + 1, high);
  }

  /// The lanes in which a register is not zero.
  Mask nonzero(Operand source) const {
    Mask mask = 0;
    for (unsigned lane = 0; lane < kWarpSize; ++lane)
      mask |= -Mask{rows[source.row][lane] != 0} & kLaneBits[lane];
    return mask;
  }

private:
  static constexpr Lanes<Mask> kLaneBits = [] {
    Lanes<Mask> bits{};
    for (unsigned lane = 0; lane < kWarpSize; ++lane)
      bits[lane] = Mask{1} << lane;
    return bits;
  }();

  template <typename T>
  static uint64_t toBits(T value) {
    // The hardware's NaN has every bit set but the sign, which matters to code that rounds by
    // adding.
    if constexpr (std::is_same_v<T, float>)
      return std::isnan(value) ? 0x7fffffff : std::bit_cast<uint32_t>(value);
    else if constexpr (sizeof(T) == 8)
      return std::bit_cast<uint64_t>(value);
    else
      return static_cast<uint32_t>(value);
  }

  void commit(uint32_t index, const Row& values) {
    uint32_t* __restrict row = rows[index].data();
    const Mask mask = active;
    for (unsigned lane = 0; lane < kWarpSize; ++lane) {
      const uint32_t keep = -Mask{(mask & kLaneBits[lane]) == 0};
      row[lane] = (row[lane] & keep) | (values[lane] & ~keep);
    }
  }
};

} // namespace stand_in

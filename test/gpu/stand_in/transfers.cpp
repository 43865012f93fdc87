// The instructions that reach memory.
#include "failure.h"
#include "instruction_set.h"
#include "warp.h"

#include <cstring>

namespace stand_in {
namespace {

enum class Space { Global, Shared };

template <typename Visit>
void forEachLane(Mask mask, Visit visit) {
  for (; mask; mask &= mask - 1)
    visit(static_cast<unsigned>(std::countr_zero(mask)));
}

/// The addresses that the lanes of a warp name in one instruction.
class Access {
public:
  /// `address` is a base and an offset.
  Access(const Warp& warp, Space space, const Operand* address, unsigned alignment)
      : warp_(warp), space_(space), alignment_(alignment),
        region_(space == Space::Shared ? warp.shared : Region{}) {
    const Operand base = address[0];
    const auto offset = warp.read<uint64_t>(address[1], 0);
    if (base.wide)
      for (unsigned lane = 0; lane < kWarpSize; ++lane)
        addresses_[lane] = warp.read<uint64_t>(base, lane) + offset;
    else
      for (unsigned lane = 0; lane < kWarpSize; ++lane)
        addresses_[lane] = static_cast<uint32_t>(warp.read<uint32_t>(base, lane) + offset);
  }

  std::byte* at(unsigned lane, unsigned bytes) {
    const uint64_t address = addresses_[lane];
    if (address & (alignment_ - 1))
      fail(Status::MisalignedAddress, "lane {} names {:#x}, which is not a multiple of {}", lane,
           address, alignment_);
    if (!region_.holds(address, bytes)) [[unlikely]]
      region_ = regionAround(lane, address, bytes);
    return region_.at(address);
  }

private:
  Region regionAround(unsigned lane, uint64_t address, unsigned bytes) const {
    if (space_ == Space::Shared)
      fail(Status::IllegalAddress, "lane {} names {} bytes at {} in {} bytes of shared memory",
           lane, bytes, static_cast<int64_t>(address - kSharedBase), warp_.shared.size);
    const Region region = warp_.global->find(address);
    if (!region.holds(address, bytes))
      fail(Status::IllegalAddress, "lane {} names {} bytes at {:#x}, outside every allocation",
           lane, bytes, address);
    return region;
  }

  const Warp& warp_;
  Space space_;
  unsigned alignment_;
  Region region_;
  Lanes<uint64_t> addresses_;
};

template <Space From, typename T, unsigned Count>
void load(Warp& warp, const Instruction& instruction) {
  Lanes<std::array<T, Count>> values{};
  constexpr unsigned kBytes = sizeof values[0];
  Access access(warp, From, &instruction.operands[Count], kBytes);
  forEachLane(warp.active,
              [&](unsigned lane) { std::memcpy(&values[lane], access.at(lane, kBytes), kBytes); });
  for (unsigned i = 0; i < Count; ++i)
    warp.write<T>(instruction.operands[i], [&](unsigned lane) { return values[lane][i]; });
}

template <Space To, typename T, unsigned Count>
void store(Warp& warp, const Instruction& instruction) {
  Lanes<std::array<T, Count>> values;
  constexpr unsigned kBytes = sizeof values[0];
  for (unsigned i = 0; i < Count; ++i)
    for (unsigned lane = 0; lane < kWarpSize; ++lane)
      values[lane][i] = warp.read<T>(instruction.operands[2 + i], lane);
  Access access(warp, To, instruction.operands.data(), kBytes);
  forEachLane(warp.active,
              [&](unsigned lane) { std::memcpy(access.at(lane, kBytes), &values[lane], kBytes); });
}

/// cp.async [destination], [source], size, bytes to read or a predicate that says to read none
template <unsigned Size>
void startCopies(Warp& warp, const Instruction& instruction) {
  const auto& operands = instruction.operands;
  Access destination(warp, Space::Shared, &operands[0], Size);
  Access source(warp, Space::Global, &operands[2], Size);
  forEachLane(warp.active, [&](unsigned lane) {
    PendingCopy& copy = warp.pendingCopies.emplace_back();
    copy.destination = destination.at(lane, Size);
    copy.group = warp.committedGroups[lane];
    copy.bytes = Size;
    copy.lane = lane;
    auto bytes = warp.read<uint32_t>(operands[instruction.operandCount - 1], lane);
    if (instruction.endsInPredicate)
      bytes = bytes != 0 ? 0 : Size;
    if (bytes == Size)
      std::memcpy(copy.data.data(), source.at(lane, Size), Size);
    else if (bytes > Size)
      fail(Status::IllegalInstruction, "lane {} reads {} bytes for a copy of {}", lane, bytes,
           Size);
    else if (bytes > 0)
      std::memcpy(copy.data.data(), source.at(lane, bytes), bytes);
    for (unsigned at = 0; at < Size; at += sizeof kPoison)
      std::memcpy(copy.destination + at, &kPoison, sizeof kPoison);
  });
}

template <unsigned MinSize>
void startCopiesOfAtLeast(Warp& warp, const Instruction& instruction) {
  const auto size = warp.read<uint32_t>(instruction.operands[4], 0);
  if (size < MinSize || size > 16 || !std::has_single_bit(size))
    fail(Status::IllegalInstruction, "this copy cannot have {} bytes", size);
  (size == 4 ? startCopies<4> : size == 8 ? startCopies<8> : startCopies<16>)(warp, instruction);
}

void commitGroup(Warp& warp, const Instruction&) {
  forEachLane(warp.active, [&](unsigned lane) { ++warp.committedGroups[lane]; });
}

void finishCopies(Warp& warp, uint32_t groupsLeft) {
  std::erase_if(warp.pendingCopies, [&](const PendingCopy& copy) {
    if (!(warp.active >> copy.lane & 1) ||
        copy.group + groupsLeft >= warp.committedGroups[copy.lane])
      return false;
    // A size that the compiler knows saves a call.
    if (copy.bytes == 16)
      std::memcpy(copy.destination, copy.data.data(), 16);
    else if (copy.bytes == 8)
      std::memcpy(copy.destination, copy.data.data(), 8);
    else
      std::memcpy(copy.destination, copy.data.data(), 4);
    return true;
  });
}

void waitForGroups(Warp& warp, const Instruction& instruction) {
  finishCopies(warp, warp.read<uint32_t>(instruction.operands[0], 0));
}

void waitForAll(Warp& warp, const Instruction& instruction) {
  commitGroup(warp, instruction);
  finishCopies(warp, 0);
}

template <typename T, unsigned... Counts>
void defineLoadsAndStores(InstructionSet& set) {
  const auto define = [&]<unsigned Count>(std::integral_constant<unsigned, Count>) {
    const std::string shape = (Count > 1 ? ".v" + std::to_string(Count) : "") + suffix<T>();
    set["ld.global" + shape] = {load<Space::Global, T, Count>, Count + 2};
    set["ld.shared" + shape] = {load<Space::Shared, T, Count>, Count + 2};
    set["st.global" + shape] = {store<Space::Global, T, Count>, Count + 2};
    set["st.shared" + shape] = {store<Space::Shared, T, Count>, Count + 2};
  };
  (define(std::integral_constant<unsigned, Counts>{}), ...);
}

} // namespace

void defineTransfers(InstructionSet& set) {
  defineLoadsAndStores<int8_t, 1>(set);
  defineLoadsAndStores<uint8_t, 1, 2, 4>(set);
  defineLoadsAndStores<int16_t, 1>(set);
  defineLoadsAndStores<uint16_t, 1, 2, 4>(set);
  defineLoadsAndStores<int32_t, 1>(set);
  defineLoadsAndStores<uint32_t, 1, 2, 4>(set);
  defineLoadsAndStores<uint64_t, 1, 2>(set);
  set["cp.async.ca.shared.global"] = {startCopiesOfAtLeast<4>, 5, 6};
  set["cp.async.cg.shared.global"] = {startCopiesOfAtLeast<16>, 5, 6};
  set["cp.async.commit_group"] = {commitGroup};
  set["cp.async.wait_group"] = {waitForGroups, 1};
  set["cp.async.wait_all"] = {waitForAll};
}

} // namespace stand_in

#include "memory.h"

#include "failure.h"

#include <cstring>

namespace stand_in {
namespace {

/// All that the driver promises.
constexpr uint64_t kAlignment = 256;
/// No 32-bit index leads from one allocation into the next.
constexpr uint64_t kGap = uint64_t{1} << 36;

} // namespace

void poison(std::byte* data, size_t bytes) {
  const size_t whole = bytes - bytes % sizeof kPoison;
  for (size_t at = 0; at < whole; at += sizeof kPoison)
    std::memcpy(data + at, &kPoison, sizeof kPoison);
  for (size_t at = whole; at < bytes; ++at)
    data[at] = std::byte{0xff};
}

Memory::Allocation Memory::poisoned(uint64_t bytes) {
  if (bytes == 0)
    fail(Status::InvalidValue, "an allocation of 0 bytes");
  Allocation allocation{std::make_unique_for_overwrite<std::byte[]>(bytes + kAlignment), bytes};
  poison(allocation.storage.get(), bytes + kAlignment);
  return allocation;
}

uint64_t Memory::allocateOnDevice(uint64_t bytes) {
  if (bytes > available())
    throw Failure(Status::OutOfMemory);
  const uint64_t address = nextDeviceAddress_ + kAlignment;
  allocations_.emplace(address, poisoned(bytes));
  nextDeviceAddress_ += (bytes / kGap + 2) * kGap;
  used_ += bytes;
  return address;
}

uint64_t Memory::allocatePinned(uint64_t bytes) {
  Allocation allocation = poisoned(bytes);
  const auto start = reinterpret_cast<uint64_t>(allocation.storage.get());
  const uint64_t address = start + -start % kAlignment;
  allocations_.emplace(address, std::move(allocation));
  return address;
}

uint64_t Memory::release(uint64_t address, bool onDevice) {
  const auto found = allocations_.find(address);
  if (found == allocations_.end() || (address >= kFirstDeviceAddress) != onDevice)
    fail(Status::InvalidValue, "{:#x} does not start an allocation of this kind", address);
  return allocations_.extract(found).mapped().size;
}

void Memory::freeOnDevice(uint64_t address) {
  used_ -= release(address, true);
}

void Memory::freePinned(uint64_t address) {
  release(address, false);
}

Region Memory::find(uint64_t address) const {
  const auto after = allocations_.upper_bound(address);
  if (after == allocations_.begin())
    return {};
  const auto& [base, allocation] = *std::prev(after);
  std::byte* start = allocation.storage.get();
  const Region region{base, allocation.size,
                      start + -reinterpret_cast<uint64_t>(start) % kAlignment};
  return region.holds(address, 1) ? region : Region{};
}

std::byte* Memory::resolve(uint64_t address, uint64_t bytes) const {
  const Region region = find(address);
  if (region.holds(address, bytes))
    return region.at(address);
  if (region.data || address == 0 || address >= kFirstDeviceAddress)
    fail(Status::InvalidValue, "the {} bytes at {:#x} are not within one allocation", bytes,
         address);
  return nullptr;
}

} // namespace stand_in

#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>

namespace stand_in {

/// Fills memory that holds no value yet. It is a NaN as a float, and twice over as a double.
constexpr uint32_t kPoison = 0x7ff8dead;

void poison(std::byte* data, size_t bytes);

/// A range of addresses as kernels see them, and the host memory behind it.
struct Region {
  uint64_t base = 0;
  uint64_t size = 0;
  std::byte* data = nullptr;

  bool holds(uint64_t address, uint64_t bytes) const {
    return address - base < size && bytes <= size - (address - base);
  }
  std::byte* at(uint64_t address) const { return data + (address - base); }
};

/// All that a kernel can reach as global memory: the device's own, and pinned host memory.
class Memory {
public:
  explicit Memory(uint64_t capacity) : capacity_(capacity) {}

  uint64_t allocateOnDevice(uint64_t bytes);
  uint64_t allocatePinned(uint64_t bytes);
  void freeOnDevice(uint64_t address);
  void freePinned(uint64_t address);

  /// The allocation around an address, or an empty region.
  Region find(uint64_t address) const;
  /// The bytes that a copy names, or null if they are pageable host memory.
  std::byte* resolve(uint64_t address, uint64_t bytes) const;

  uint64_t capacity() const { return capacity_; }
  uint64_t available() const { return capacity_ - used_; }

private:
  /// No host has addresses this high, so dereferencing one crashes.
  static constexpr uint64_t kFirstDeviceAddress = uint64_t{0xd} << 52;

  struct Allocation {
    std::unique_ptr<std::byte[]> storage;
    uint64_t size;
  };
  static Allocation poisoned(uint64_t bytes);
  uint64_t release(uint64_t address, bool onDevice);

  std::map<uint64_t, Allocation> allocations_;
  uint64_t capacity_;
  uint64_t used_ = 0;
  uint64_t nextDeviceAddress_ = kFirstDeviceAddress;
};

} // namespace stand_in

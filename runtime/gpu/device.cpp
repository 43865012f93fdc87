#include "runtime/gpu/device.h"

#include "runtime/error.h"

#include <algorithm>

namespace nnc::runtime::gpu {
namespace {

// The driver's constants.
constexpr int kOutOfMemory = 2;
constexpr int kNoDevice = 100;
constexpr int kMajorCapability = 75;
constexpr int kMinorCapability = 76;
constexpr unsigned kMappedIntoDevice = 2;
constexpr unsigned kIndependentOfNullStream = 1;
constexpr unsigned kWithoutTiming = 2;

/// Ampere brought the tensor-core and copy instructions that products use.
constexpr int kOldestCapability = 8;

void requireRecentGpu(const Driver& driver, int device, int number) {
  int major = 0;
  int minor = 0;
  char name[256] = {};
  driver.getAttribute(&major, kMajorCapability, device);
  driver.getAttribute(&minor, kMinorCapability, device);
  driver.getName(name, sizeof name - 1, device);
  if (major < kOldestCapability)
    raise(NNC_ERROR_DEVICE, "cuda:", number, " (", name, ") has compute capability ", major, ".",
          minor, ", and nnc needs 8.0 (Ampere) or later");
}

} // namespace

int Device::count() {
  const Driver& driver = Driver::get();
  int count = 0;
  if (const int status = driver.init.status(0); status != kNoDevice) {
    checkStatus(status, "cuInit");
    driver.countDevices(&count);
  }
  if (count == 0)
    raise(NNC_ERROR_DEVICE, "NVIDIA's driver finds no GPU");
  return count;
}

Device::Device(int number) : number_(number) {
  if (const int gpus = count(); number < 0 || number >= gpus)
    raise(NNC_ERROR_DEVICE, "there is no cuda:", number, "; the last GPU here is cuda:", gpus - 1);
  const Driver& driver = Driver::get();
  int device = 0;
  driver.getDevice(&device, number);
  requireRecentGpu(driver, device, number);
  driver.retainContext(&context_, device);
}

Owned Device::own(Handle handle, DriverFunction<Handle> Driver::* destroy) const {
  return {handle, [context = context_, destroy](Handle owned) {
            const Current current(context);
            Driver::get().waitForContext.status();
            (Driver::get().*destroy).status(owned);
          }};
}

Owned Device::allocate(size_t bytes) const {
  const Current current(context_);
  void* memory = nullptr;
  const int status = Driver::get().allocate.status(&memory, std::max<size_t>(bytes, 1));
  if (status == kOutOfMemory) {
    size_t free = 0;
    size_t total = 0;
    Driver::get().getMemoryInfo(&free, &total);
    raise(NNC_ERROR_DEVICE, "cuda:", number_, " is out of memory: ", bytes,
          " more bytes are needed, and ", free, " of ", total,
          " are free; a smaller --batch needs less");
  }
  checkStatus(status, "cuMemAlloc");
  return own(memory, &Driver::free);
}

Owned Device::allocatePinned(size_t bytes) const {
  return create(&Driver::allocatePinned, &Driver::freePinned, bytes, kMappedIntoDevice);
}

Owned Device::createStream() const {
  return create(&Driver::createStream, &Driver::destroyStream, kIndependentOfNullStream);
}

Owned Device::createEvent() const {
  return create(&Driver::createEvent, &Driver::destroyEvent, kWithoutTiming);
}

void Device::copyNow(void* destination, const void* source, size_t bytes) const {
  if (bytes == 0)
    return;
  call(&Driver::waitForContext);
  call(&Driver::copy, destination, source, bytes, nullptr);
  call(&Driver::waitForStream, nullptr);
}

} // namespace nnc::runtime::gpu

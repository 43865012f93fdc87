#include "runtime/gpu/driver.h"

#include "runtime/error.h"

#include <dlfcn.h>

namespace nnc::runtime::gpu {
namespace {

/// CUDA 11.5, the first that reads the version of PTX that nnc writes.
constexpr int kOldestDriver = 11050;

void* library() {
  static void* const handle = [] {
    void* opened = dlopen("libcuda.so.1", RTLD_NOW);
    if (opened == nullptr)
      raise(NNC_ERROR_DEVICE, "a GPU needs NVIDIA's driver, which cannot be loaded: ", dlerror());
    return opened;
  }();
  return handle;
}

void requireRecentDriver() {
  int version = 0;
  DriverFunction<int*>{"cuDriverGetVersion"}(&version);
  if (version < kOldestDriver)
    raise(NNC_ERROR_DEVICE, "NVIDIA's driver is for CUDA ", version / 1000, ".",
          version % 1000 / 10, ", and nnc needs 11.5 (driver 495) or later");
}

} // namespace

void* findInDriver(const char* name) {
  void* function = dlsym(library(), name);
  if (function == nullptr)
    raise(NNC_ERROR_DEVICE, "NVIDIA's driver has no function ", name);
  return function;
}

void checkStatus(int status, const char* function) {
  if (status == 0)
    return;
  const char* text = nullptr;
  DriverFunction<int, const char**>("cuGetErrorString").status(status, &text);
  raise(NNC_ERROR_DEVICE, "NVIDIA's driver failed in ", function, " with error ", status, ": ",
        text != nullptr ? text : "unknown");
}

const Driver& Driver::get() {
  static const Driver driver = [] {
    requireRecentDriver();
    return Driver();
  }();
  return driver;
}

} // namespace nnc::runtime::gpu

#pragma once

#include "runtime/gpu/driver.h"

#include <functional>
#include <memory>

namespace nnc::runtime::gpu {

/// Memory, or one of the driver's handles. It is released once the GPU has finished its work.
using Owned = std::unique_ptr<void, std::function<void(void*)>>;

/// One GPU. It uses the primary context, as CUDA's runtime library does, so the application's
/// pointers and streams are valid in it. Failures throw nnc::Error.
class Device {
public:
  /// At least 1.
  static int count();
  explicit Device(int number);

  /// Makes the GPU's context current for one call, and leaves the thread's own as it was.
  template <typename Function, typename... Arguments>
  void call(Function Driver::* function, Arguments... arguments) const {
    const Current current(context_);
    (Driver::get().*function)(arguments...);
  }

  /// Calls a function that writes a new handle to its first argument.
  template <typename Function, typename... Arguments>
  Owned create(Function Driver::* function, DriverFunction<Handle> Driver::* destroy,
               Arguments... arguments) const {
    Handle handle = nullptr;
    call(function, &handle, arguments...);
    return own(handle, destroy);
  }

  Owned allocate(size_t bytes) const;
  /// Host memory that copies need not wait for, and that kernels can reach.
  Owned allocatePinned(size_t bytes) const;
  Owned createStream() const;
  Owned createEvent() const;

  /// Between host and device in any direction. Waits for all earlier work, and for the copy.
  void copyNow(void* destination, const void* source, size_t bytes) const;

private:
  class Current {
  public:
    explicit Current(Handle context) { Driver::get().pushContext.status(context); }
    Current(const Current&) = delete;
    Current& operator=(const Current&) = delete;
    ~Current() {
      Handle popped = nullptr;
      Driver::get().popContext.status(&popped);
    }
  };

  Owned own(Handle handle, DriverFunction<Handle> Driver::* destroy) const;

  int number_;
  /// Kept until the process ends, because making it again takes a quarter of a second.
  Handle context_ = nullptr;
};

inline void* advanced(const void* pointer, size_t bytes) {
  return static_cast<char*>(const_cast<void*>(pointer)) + bytes;
}

} // namespace nnc::runtime::gpu

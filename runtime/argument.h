#pragma once

#include "runtime/mirror.h"

namespace nnc::runtime {

/// What is passed to a generated function: a pointer, or a buffer that may stay on a GPU.
struct Argument {
  Argument(const void* pointer) : pointer(const_cast<void*>(pointer)) {}
  Argument(Mirror& mirror) : mirror(&mirror) {}

  static Argument onDevice(const void* pointer) {
    Argument argument(pointer);
    argument.isOnDevice = true;
    return argument;
  }

  void* pointer = nullptr;
  bool isOnDevice = false;
  Mirror* mirror = nullptr;
};

} // namespace nnc::runtime

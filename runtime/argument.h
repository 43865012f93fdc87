#pragma once

#include "runtime/mirror.h"

#include <vector>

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

/// Appends each of a range of pointers into a GPU's memory.
void appendOnDevice(std::vector<Argument>& arguments, const auto& tensors) {
  for (const void* tensor : tensors)
    arguments.push_back(Argument::onDevice(tensor));
}

} // namespace nnc::runtime

#pragma once

#include <span>
#include <string_view>

namespace nnc::runtime {

/// A way in which safetensors files store floating-point numbers.
struct FloatType {
  std::string_view name;
  size_t bytes;
  /// Null if the elements are floats already.
  void (*convert)(const char* elements, std::span<float> values);
};

/// Null unless `name` is F32, F16, BF16 or F64.
const FloatType* findFloatType(std::string_view name);

} // namespace nnc::runtime

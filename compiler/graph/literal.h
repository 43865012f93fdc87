#pragma once

#include "graph/dtype.h"

#include <cstddef>
#include <vector>

namespace nnc {

/// A tensor's elements, in row-major order.
using Elements = std::vector<Number>;

/// Elements of one type, as they lie in memory.
class Literal {
public:
  /// Each number is converted to the type.
  Literal(DType dtype, const Elements& numbers);
  static Literal ofBytes(DType dtype, std::span<const std::byte> bytes);

  DType dtype() const { return dtype_; }
  std::span<const std::byte> bytes() const { return bytes_; }
  size_t size() const { return bytes_.size() / width(); }
  Number operator[](size_t position) const;
  Elements numbers() const;

  /// Bit for bit.
  bool operator==(const Literal&) const = default;

private:
  size_t width() const { return static_cast<size_t>(bytesOf(dtype_)); }

  DType dtype_;
  std::vector<std::byte> bytes_;
};

} // namespace nnc

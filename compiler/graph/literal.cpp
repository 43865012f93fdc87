#include "graph/literal.h"

#include "support/error.h"

#include <bit>
#include <cstring>

namespace nnc {

static_assert(std::endian::native == std::endian::little, "an element's low bits come first");

Literal::Literal(DType dtype, const Elements& numbers)
    : dtype_(dtype), bytes_(numbers.size() * width()) {
  for (size_t i = 0; i < numbers.size(); ++i) {
    const uint64_t bits = toBits(dtype, numbers[i]);
    std::memcpy(&bytes_[i * width()], &bits, width());
  }
}

Literal Literal::ofBytes(DType dtype, std::span<const std::byte> bytes) {
  Literal literal(dtype, {});
  ensure(bytes.size() % literal.width() == 0, "a literal has whole elements");
  literal.bytes_.assign(bytes.begin(), bytes.end());
  return literal;
}

Number Literal::operator[](size_t position) const {
  uint64_t bits = 0;
  std::memcpy(&bits, &bytes_.at(position * width()), width());
  return fromBits(dtype_, bits);
}

Elements Literal::numbers() const {
  Elements numbers(size());
  for (size_t i = 0; i < numbers.size(); ++i)
    numbers[i] = (*this)[i];
  return numbers;
}

} // namespace nnc

#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <string_view>

namespace nnc {

/// The types of elements. Integer arithmetic wraps around. F16 and BF16 are computed in float32,
/// and each node's result is rounded. A Bool is 0 or 1.
enum class DType { F32, F64, F16, BF16, I8, I16, I32, I64, U8, U16, U32, U64, Bool };

/// Holds any element of any type exactly.
using Number = long double;
static_assert(std::numeric_limits<Number>::digits >= 64, "a Number holds any 64-bit integer");

/// One row of the table of element types.
struct DTypeInfo {
  enum class Kind { Float, Signed, Unsigned, Boolean };

  DType dtype;
  std::string_view name;
  Kind kind;
  int64_t bytes;
  /// The significant bits, without any sign.
  int digits;
};

std::span<const DTypeInfo> allDTypes();
const DTypeInfo& infoOf(DType dtype);

std::string_view nameOf(DType dtype);
int64_t bytesOf(DType dtype);
bool isFloat(DType dtype);
/// F16 or BF16.
bool isHalf(DType dtype);
/// Bool is not.
bool isInteger(DType dtype);
bool isSignedInteger(DType dtype);

/// The nearest element of the type, with ties to even; to F16 and BF16 by way of F32. To an integer
/// it goes towards zero and saturates, and NaN is 0. A Bool is whether the number is not zero.
Number convertedTo(DType dtype, Number number);

/// What Op::Cast does: from one integer type to another it keeps the low bits, and otherwise it is
/// `convertedTo`.
Number castNumber(Number number, DType from, DType to);

/// The shortest text that reads back as `convertedTo(dtype, number)`.
std::string numberText(DType dtype, Number number);

/// How `convertedTo(dtype, number)` lies in memory, in the low bits.
uint64_t toBits(DType dtype, Number number);
/// The other way round. Higher bits are ignored.
Number fromBits(DType dtype, uint64_t bits);

} // namespace nnc

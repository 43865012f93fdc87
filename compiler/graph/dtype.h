#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace nnc {

/// The types of elements. Integer arithmetic wraps around.
enum class DType { F32, F64, I8, I16, I32, I64, U8, U16, U32, U64, Bool };

/// One row of the table of element types.
struct DTypeInfo {
  enum class Kind { Float, Signed, Unsigned, Boolean };

  DType dtype;
  std::string_view name;
  Kind kind;
  int64_t bytes;
  /// Whether a node may have this type. The others occur only in a model, while it is imported.
  bool isComputed = false;
};

std::span<const DTypeInfo> allDTypes();
const DTypeInfo& infoOf(DType dtype);

std::string_view nameOf(DType dtype);
int64_t bytesOf(DType dtype);
bool isFloat(DType dtype);
/// Bool is not.
bool isInteger(DType dtype);

/// What a cast makes of `number`. To an integer it goes towards zero, and then keeps the low bits.
double convertedTo(DType dtype, double number);

} // namespace nnc

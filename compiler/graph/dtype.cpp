#include "graph/dtype.h"

#include "support/arithmetic.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

namespace nnc {
namespace {

using Kind = DTypeInfo::Kind;

constexpr std::array kDTypes = std::to_array<DTypeInfo>({
    {DType::F32, "f32", Kind::Float, 4, true},
    {DType::F64, "f64", Kind::Float, 8, true},
    {DType::I8, "i8", Kind::Signed, 1},
    {DType::I16, "i16", Kind::Signed, 2},
    {DType::I32, "i32", Kind::Signed, 4, true},
    {DType::I64, "i64", Kind::Signed, 8},
    {DType::U8, "u8", Kind::Unsigned, 1},
    {DType::U16, "u16", Kind::Unsigned, 2},
    {DType::U32, "u32", Kind::Unsigned, 4},
    {DType::U64, "u64", Kind::Unsigned, 8},
    {DType::Bool, "bool", Kind::Boolean, 1},
});

static_assert(std::ranges::is_sorted(kDTypes, {}, &DTypeInfo::dtype) &&
                  kDTypes.size() == static_cast<size_t>(kDTypes.back().dtype) + 1,
              "the table has one row for each type, in order");

/// Saturates, so that the double nearest to the largest int64 stands for it. NaN is zero.
int64_t towardsZero(double number) {
  if (number >= 0x1p63)
    return std::numeric_limits<int64_t>::max();
  return std::isnan(number) ? 0 : static_cast<int64_t>(std::max(number, -0x1p63));
}

} // namespace

std::span<const DTypeInfo> allDTypes() {
  return kDTypes;
}

const DTypeInfo& infoOf(DType dtype) {
  return kDTypes[static_cast<size_t>(dtype)];
}

std::string_view nameOf(DType dtype) {
  return infoOf(dtype).name;
}

int64_t bytesOf(DType dtype) {
  return infoOf(dtype).bytes;
}

bool isFloat(DType dtype) {
  return infoOf(dtype).kind == Kind::Float;
}

bool isInteger(DType dtype) {
  return infoOf(dtype).kind == Kind::Signed || infoOf(dtype).kind == Kind::Unsigned;
}

double convertedTo(DType dtype, double number) {
  const DTypeInfo& info = infoOf(dtype);
  if (info.kind == Kind::Float)
    return dtype == DType::F32 ? static_cast<float>(number) : number;
  if (info.kind == Kind::Boolean)
    return number != 0 ? 1 : 0;
  if (dtype == DType::U64)
    return std::trunc(number) + (number <= -1 ? 0x1p64 : 0);
  if (dtype == DType::I64)
    return static_cast<double>(towardsZero(number));
  const int64_t count = int64_t{1} << (8 * info.bytes);
  const int64_t bits = floorMod(towardsZero(number), count);
  return static_cast<double>(info.kind == Kind::Signed && bits >= count / 2 ? bits - count : bits);
}

} // namespace nnc

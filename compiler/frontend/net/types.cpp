#include "frontend/net/types.h"

#include "graph/build.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace nnc::net {
namespace {

struct NamedType {
  std::string_view name;
  DType dtype;
};

constexpr auto kTypes = std::to_array<NamedType>({
    {"float32", DType::F32},
    {"float16", DType::F16},
    {"int64", DType::I64},
    {"int32", DType::I32},
    {"int8", DType::I8},
    {"uint8", DType::U8},
    {"bool", DType::Bool},
});

bool holdsExactly(DType integer, const Given& operand) {
  if (operand.is<Value>()) {
    const DType own = operand.tensor()->dtype;
    return own == integer || (!isFloat(own) && bytesOf(own) < bytesOf(integer));
  }
  if (operand.is<Extent>())
    return bytesOf(integer) >= bytesOf(DType::I32);
  if (!operand.is<double>() && !operand.is<List>())
    operand.failExpecting("a number or a tensor");
  return std::ranges::all_of(operand.literal().values,
                             [&](double number) { return convertedTo(integer, number) == number; });
}

} // namespace

std::optional<DType> typeNamed(std::string_view name) {
  const auto* type = std::ranges::find(kTypes, name, &NamedType::name);
  return type == kTypes.end() ? std::nullopt : std::optional(type->dtype);
}

DType typeAt(const Span& span, std::string_view name) {
  if (const std::optional<DType> dtype = typeNamed(name))
    return *dtype;
  std::vector<std::string_view> names(kTypes.size());
  std::ranges::transform(kTypes, names.begin(), &NamedType::name);
  failAt(span, "expected one of the types {}", fmt::join(names, ", "));
}

std::string_view typeName(DType dtype) {
  const auto* type = std::ranges::find(kTypes, dtype, &NamedType::dtype);
  return type == kTypes.end() ? nameOf(dtype) : type->name;
}

Value asFloat(Value x) {
  return x->dtype == DType::F64 ? x : cast(x, DType::F32);
}

Value widened(Value x) {
  if (isFloat(x->dtype))
    return asFloat(x);
  return bytesOf(x->dtype) < bytesOf(DType::I32) ? cast(x, DType::I32) : x;
}

DType commonType(const std::vector<Given>& operands) {
  const auto tensor = std::ranges::find_if(operands, &Given::is<Value>);
  if (tensor == operands.end())
    return DType::F32;
  const DType first = tensor->tensor()->dtype;
  if (isFloat(first))
    return first == DType::F64 ? first : DType::F32;
  for (const DType integer : {first, DType::I32, DType::I64})
    if (std::ranges::all_of(operands, [&](const Given& x) { return holdsExactly(integer, x); }))
      return integer;
  return DType::F32;
}

} // namespace nnc::net

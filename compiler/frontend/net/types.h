#pragma once

#include "frontend/net/datum.h"

#include <optional>

/// The element types of the language, and the one that operands of several are computed in.
namespace nnc::net {

/// "float32", "uint8", ...
std::optional<DType> typeNamed(std::string_view name);
/// Throws UserError, which lists the types, if `name` is none.
DType typeAt(const Span& span, std::string_view name);
std::string_view typeName(DType dtype);

/// `x` itself if it is F32 or F64, else as F32.
Value asFloat(Value x);
/// As in C, integers of less than 32 bits become I32, so that sums of a few do not wrap.
Value widened(Value x);

/// The first of these that holds all `operands` exactly: the one type of all tensors, int32, int64.
/// Otherwise, or if no tensor is among them, a float.
DType commonType(const std::vector<Given>& operands);

} // namespace nnc::net

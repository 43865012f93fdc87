#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

/// Single elements of the types in <nnc/abi.h>. A long double holds any of them exactly.
namespace nnc::data {

bool isFloat(int32_t type);

long double loadElement(int32_t type, const void* elements, size_t position);

/// Rounds to a floating-point type. Stores nothing, and returns false, for a value that another
/// type does not have.
bool storeElement(int32_t type, long double value, void* elements, size_t position);

/// As NumPy writes it: "<i8". Empty for bfloat16, which NumPy lacks.
std::string_view numpyName(int32_t type);

} // namespace nnc::data

#pragma once

#include "data/array.h"

namespace nnc::fuzz {

/// Reads the array as the inputs of a model that it fits, and then as its labels of each kind.
/// Throws nnc::Error if it cannot even be the inputs.
void readSamples(const data::Array& array);

} // namespace nnc::fuzz

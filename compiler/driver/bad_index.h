#pragma once

#include "data/dataset.h"

#include <llvm/ADT/STLFunctionalExtras.h>

namespace nnc {

/// Does `work`. If that meets an index outside its table, gives `infer` the samples from `first`
/// on, one at a time, so that the error can name the one at fault.
void blamingSamples(const data::Dataset& data, size_t first,
                    llvm::function_ref<void(const nnc_any_batch&)> infer,
                    llvm::function_ref<void()> work);

} // namespace nnc

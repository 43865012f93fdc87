#pragma once

#include "runtime/executor.h"

#include <nnc/nnc.h>

#include <functional>

namespace nnc::runtime {

using BatchVisitor = std::function<void(const nnc_any_batch&)>;
/// Shows the visitor all training samples, in the same order each time it is called.
using BatchSource = std::function<void(const BatchVisitor&)>;

bool isMeasuredOnData(const nnc_parameter& parameter);

/// Sets the `wanted` parameters in `block` from the data. Batches may have any size.
void measureParameters(const nnc_model& model, const std::vector<const nnc_parameter*>& wanted,
                       const BatchSource& source, uint64_t seed, Executor& executor, float* block);

} // namespace nnc::runtime

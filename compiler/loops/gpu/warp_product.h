#pragma once

#include "loops/kernel_builder.h"
#include "target/gpu/gpu.h"

namespace nnc::loops::gpu {

/// For each row, or each column, that a lane holds: its terms of one slice.
using Fragments = std::vector<std::vector<Register>>;

/// Adds the products of a slice to a lane's sums. Each of its rows has two sums for each of its
/// columns' slots: lane `t` of a group gets those with the columns of the groups `2t` and `2t + 1`.
///
/// Tensor cores take at most 11 bits of an operand. For float32, each is split into those and the
/// rest, and three products make up the whole. An operand that is infinite, or above 4e34, may make
/// the sums NaN.
std::vector<Register> multiplySlice(KernelBuilder& builder, const Fragments& rows,
                                    const Fragments& columns, std::vector<Register> sums,
                                    const Gpu& gpu);

} // namespace nnc::loops::gpu

#pragma once

#include "graph/op.h"
#include "loops/kernel_builder.h"

namespace nnc::loops {

/// Emits an elementwise op of the graph.
Register emitElementwise(KernelBuilder& builder, Op op, const std::vector<Register>& operands,
                         DType dtype);

/// The opcode of an elementwise op that has one.
Opcode opcodeOf(Op op);

/// One integer with the bits of all the terms, the first lowest.
Register emitWord(KernelBuilder& builder, const std::vector<Register>& terms);

/// Combines all lanes with a combiner, and leaves the result in each of them.
Register emitAcrossLanes(KernelBuilder& builder, Op combiner, Register value);

/// A sum of registers times constants.
struct ScaledTerm {
  double coefficient;
  Register value;
};

Register emitLinearCombination(KernelBuilder& builder, std::vector<ScaledTerm> terms, DType dtype);

} // namespace nnc::loops

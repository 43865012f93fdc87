#pragma once

#include "graph/op.h"
#include "loops/kernel_builder.h"

namespace nnc::loops {

/// Emits an elementwise op of the graph. Transcendental functions become plain arithmetic, because
/// LLVM would turn its own into calls to libm. Each errs by a few units in the last place, except
/// that the error of Pow grows with the logarithm of its result, to about 1e-5.
Register emitElementwise(KernelBuilder& builder, Op op, const std::vector<Register>& operands,
                         DType dtype);

/// The opcode of an elementwise op that has one.
Opcode opcodeOf(Op op);

/// Combines all lanes with Add, Max or Min, and leaves the result in each of them.
Register emitAcrossLanes(KernelBuilder& builder, Op combiner, Register value);

/// A sum of registers times constants.
struct ScaledTerm {
  double coefficient;
  Register value;
};

Register emitLinearCombination(KernelBuilder& builder, std::vector<ScaledTerm> terms, DType dtype);

} // namespace nnc::loops

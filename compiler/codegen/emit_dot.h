#pragma once

#include "target/matrix_instruction.h"

#include <llvm/IR/IRBuilder.h>

namespace nnc {

/// A CPU's loops::Dot. It is the instruction if the function's CPU has it, and otherwise plain
/// arithmetic with the same result, so that any schedule runs anywhere.
llvm::Value* emitDot(llvm::IRBuilder<>& builder, MatrixInstruction dot, llvm::Value* left,
                     llvm::Value* right, llvm::Value* sums);

} // namespace nnc

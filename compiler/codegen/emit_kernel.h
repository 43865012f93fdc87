#pragma once

#include "loops/kernel.h"
#include "loops/program.h"

#include <llvm/IR/IRBuilder.h>

namespace nnc {

/// Fills in `function`, whose arguments are the first block, the end block, the array of sizes
/// and a pointer for each of the kernel's buffers.
void emitKernel(llvm::Function& function, const loops::Kernel& kernel);

/// Emits what one thread of a GPU does, at the builder's place, and returns.
void emitGpuKernel(llvm::IRBuilder<>& builder, const loops::Kernel& kernel,
                   llvm::ArrayRef<llvm::Value*> sizes, std::vector<llvm::Value*> buffers);

/// The kernel's number of blocks, at the builder's place.
llvm::Value* emitBlockCount(llvm::IRBuilder<>& builder, const loops::Kernel& kernel,
                            llvm::Value* sizes);
llvm::Value* emitStepCount(llvm::IRBuilder<>& builder, const loops::Repeat& repeat,
                           llvm::Value* sizes);

} // namespace nnc

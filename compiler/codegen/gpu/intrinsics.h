#pragma once

#include "target/gpu/gpu.h"

#include <llvm/IR/IRBuilder.h>

/// The instructions that only a GPU has, as LLVM's NVPTX back end spells them.
namespace nnc::nvptx {

inline constexpr unsigned kGlobalMemory = 1;

/// The start of the block's shared memory, whose size the launch gives.
llvm::Value* sharedMemory(llvm::Module& module);
llvm::Value* blockNumber(llvm::IRBuilder<>& builder);
llvm::Value* threadNumber(llvm::IRBuilder<>& builder);

// These do what the loop IR's statements of the same names do.
void barrier(llvm::IRBuilder<>& builder);
void copyAsync(llvm::IRBuilder<>& builder, llvm::Value* destination, llvm::Value* source,
               int64_t bytes, llvm::Value* exists);
void commitCopies(llvm::IRBuilder<>& builder);
void awaitCopies(llvm::IRBuilder<>& builder, int64_t pending);
/// Returns a struct of the sums.
llvm::Value* dot(llvm::IRBuilder<>& builder, const MatrixInstruction& instruction,
                 llvm::ArrayRef<llvm::Value*> factors, llvm::ArrayRef<llvm::Value*> addends);

} // namespace nnc::nvptx

#pragma once

#include <llvm/IR/IRBuilder.h>

namespace nnc {

/// Sets the floating-point mode that kernels assume: denormals are zero, rounding is to nearest,
/// and nothing traps. Returns the old mode, as an i32. WebAssembly has no modes.
llvm::Value* enterFloatMode(llvm::IRBuilder<>& builder);

/// Goes back to a mode that `enterFloatMode` returned. No application code may run before this.
void leaveFloatMode(llvm::IRBuilder<>& builder, llvm::Value* old);

} // namespace nnc

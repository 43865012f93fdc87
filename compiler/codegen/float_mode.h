#pragma once

#include <llvm/IR/IRBuilder.h>

#include <functional>

namespace nnc {

/// Sets the floating-point mode that kernels assume, and returns a function that restores the old
/// one: denormals are zero, rounding is to nearest, and nothing traps. WebAssembly has no modes.
std::function<void()> enterFloatMode(llvm::IRBuilder<>& builder);

} // namespace nnc

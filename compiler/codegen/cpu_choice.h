#pragma once

#include "codegen/machine.h"

namespace llvm {
class Function;
class Module;
} // namespace llvm

namespace nnc {

/// Adds the function `int32_t ()` that gives the index of the first of `cpus` whose extensions the
/// CPU it runs on has, or else their number. It asks once and caches the answer in one word, with
/// neither lock nor system call.
llvm::Function* emitCpuChoice(llvm::Module& module, const std::vector<Cpu>& cpus);

} // namespace nnc

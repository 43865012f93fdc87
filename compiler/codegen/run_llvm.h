#pragma once

#include "codegen/object.h"

namespace llvm {
class Module;
}

namespace nnc {

/// Verifies the module, cleans it up, and writes it in the format.
std::unique_ptr<llvm::MemoryBuffer> runLlvm(llvm::Module& module,
                                            llvm::TargetMachine& targetMachine, CodeFormat format);

} // namespace nnc

#pragma once

#include "codegen/constant_writer.h"
#include "codegen/gpu/ptx.h"

namespace nnc {

/// Returns the address of the program's nnc_gpu_program.
llvm::Constant* writeLaunchTable(ConstantWriter& writer, const Routine& routine,
                                 const Signature& signature, const GpuCode& code);

} // namespace nnc

#pragma once

#include "codegen/entry_points.h"
#include "codegen/gpu/ptx.h"

namespace nnc {

/// Exports NAME_model, the nnc_model of nnc/abi.h, and NAME_weights if the plan embeds any.
void emitDescriptor(llvm::Module& module, const ModelPlan& plan, const EntryPoints& entries,
                    const GpuCode& gpuCode);

} // namespace nnc

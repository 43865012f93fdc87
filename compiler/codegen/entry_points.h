#pragma once

#include "codegen/emit_program.h"
#include "codegen/machine.h"
#include "codegen/model_plan.h"

namespace nnc {

/// What goes into an nnc_function. The default stands for one that is left out.
struct EntryPoint {
  llvm::Function* call = nullptr;
  int64_t workspaceBytes = 0;
  int64_t scratchBytes = 0;
  /// In place of `call`.
  const Routine* onGpu = nullptr;
};

struct EntryPoints {
  EntryPoint pack;
  EntryPoint infer;
  EntryPoint gradients;
  EntryPoint gradientNorm;
  EntryPoint sgd;
  EntryPoint adam;
  EntryPoint probe;
  EntryPoint saveStatistics;
  EntryPoint guard;
  /// See nnc_model::shape.
  llvm::Function* shape = nullptr;
};

/// Emits each of the plan's routines, behind a function that checks its arguments and picks the
/// version for the CPU, and exports the functions of the header. Versions beyond the
/// machine's CPUs are left out. Routines for a GPU are left to the runtime.
EntryPoints emitEntryPoints(llvm::Module& module, const ModelPlan& plan, const Machine& machine,
                            bool poolSeesEveryCall);

} // namespace nnc

#pragma once

#include "loops/program.h"

namespace llvm {
class Function;
class Module;
} // namespace llvm

namespace nnc {

struct EmitOptions {
  /// Function attributes for all code emitted; they decide which instructions it may use.
  std::string cpu;
  std::string tuneCpu;
  std::string features;
  /// Follows each of `Program::calls`, or each loop of them, with a `parallel_for` of no tasks, so
  /// that a pool that wraps another can time them.
  bool poolSeesEveryCall = false;
};

/// Adds the program to `module`, whose triple is set, as the internal function
///
///     void NAME(void* const* arguments, const size_t* sizes, void* workspace, const nnc_pool*
///     pool)
///
/// `sizes` holds the samples of this run, from 1 to the program's batch; then those of the whole
/// call, which the caller's tensors hold; then the graph's other sizes, in order. `workspace` is
/// aligned to loops::kAlignment and `pool` may be null. It flushes denormals while it runs.
///
/// The code is already tiled, unrolled and vectorized: of LLVM's passes it needs only
/// kKernelPipeline.
llvm::Function* emitProgram(llvm::Module& module, const std::string& name,
                            const loops::Program& program, const EmitOptions& options);

/// In the syntax of PassBuilder::parsePassPipeline.
extern const char* const kKernelPipeline;

} // namespace nnc

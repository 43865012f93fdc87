#pragma once

#include "codegen/machine.h"
#include "codegen/model_plan.h"

namespace llvm {
class MemoryBuffer;
} // namespace llvm

namespace nnc {

enum class CodeFormat { LlvmIr, Assembly, Object };

struct CodeOptions {
  CodeFormat format = CodeFormat::Object;
  /// See EmitOptions.
  bool poolSeesEveryCall = false;
};

/// The plan's code, entry points and descriptor. The same arguments give the same bytes.
/// For a GPU, the formats that are text show just the kernels that run there.
/// The plan is consumed, so that its weights are freed as soon as LLVM has its copy.
std::unique_ptr<llvm::MemoryBuffer> generateCode(ModelPlan plan, const Machine& machine,
                                                 const CodeOptions& options);

} // namespace nnc

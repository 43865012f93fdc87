#include "codegen/object.h"

#include "codegen/descriptor.h"
#include "codegen/run_llvm.h"

#include <llvm/IR/Module.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Target/TargetMachine.h>

namespace nnc {

std::unique_ptr<llvm::MemoryBuffer> generateCode(ModelPlan plan, const Machine& machine,
                                                 const CodeOptions& options) {
  const GpuCode gpuCode = plan.usesGpu() ? generateGpuCode(plan, options.format) : GpuCode();
  if (plan.usesGpu() && options.format != CodeFormat::Object)
    return llvm::MemoryBuffer::getMemBufferCopy(gpuCode.text);

  const std::unique_ptr<llvm::TargetMachine> targetMachine = machine.createTargetMachine();
  llvm::LLVMContext context;
  context.setDiscardValueNames(options.format == CodeFormat::Object);
  llvm::Module module(plan.name, context);
  module.setTargetTriple(machine.triple);
  module.setDataLayout(targetMachine->createDataLayout());
  module.setPICLevel(llvm::PICLevel::BigPIC);

  Machine needed = plan.mayUseAmx ? machine.withFallbacksForAmx() : machine.withoutAmx();
  if (!plan.usesDots())
    needed = needed.withoutDotExtensions();
  emitDescriptor(module, plan, emitEntryPoints(module, plan, needed, options.poolSeesEveryCall),
                 gpuCode);
  plan = {};
  return runLlvm(module, *targetMachine, options.format);
}

} // namespace nnc

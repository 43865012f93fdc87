#include "codegen/gpu/ptx.h"

#include "codegen/emit_kernel.h"
#include "codegen/gpu/intrinsics.h"
#include "codegen/run_llvm.h"

#include <fmt/core.h>
#include <llvm/IR/Module.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Target/TargetMachine.h>

namespace nnc {
namespace {

constexpr const char* kTriple = "nvptx64-nvidia-cuda";

/// The driver compiles PTX for Ampere to any later GPU.
std::unique_ptr<llvm::TargetMachine> createTargetMachine() {
  return std::unique_ptr<llvm::TargetMachine>(backEndFor(kTriple).createTargetMachine(
      kTriple, "sm_80", "+ptx75", llvm::TargetOptions(), std::nullopt));
}

void annotate(llvm::Function& function, llvm::StringRef key, int64_t value) {
  llvm::LLVMContext& context = function.getContext();
  auto* number = llvm::ConstantInt::get(llvm::Type::getInt32Ty(context), value);
  function.getParent()
      ->getOrInsertNamedMetadata("nvvm.annotations")
      ->addOperand(llvm::MDNode::get(context, {llvm::ValueAsMetadata::get(&function),
                                               llvm::MDString::get(context, key),
                                               llvm::ConstantAsMetadata::get(number)}));
}

/// Its arguments are those of nnc_gpu_launch.
void defineKernel(llvm::Module& module, const std::string& name, const loops::Kernel& kernel,
                  size_t sizeCount) {
  llvm::LLVMContext& context = module.getContext();
  std::vector<llvm::Type*> parameters(1 + sizeCount, llvm::Type::getInt32Ty(context));
  for (const loops::Kernel::Buffer& buffer : kernel.buffers)
    if (buffer.scratchBytes == 0)
      parameters.push_back(llvm::PointerType::get(context, nvptx::kGlobalMemory));
  auto* type = llvm::FunctionType::get(llvm::Type::getVoidTy(context), parameters, false);
  auto* function = llvm::Function::Create(type, llvm::Function::ExternalLinkage, name, module);
  function->setDoesNotThrow();
  function->addFnAttr("denormal-fp-math-f32", "preserve-sign"); // As on a CPU.
  annotate(*function, "kernel", 1);
  annotate(*function, "reqntidx", kernel.threads);

  llvm::IRBuilder<> builder(llvm::BasicBlock::Create(context, "entry", function));
  std::vector<llvm::Value*> buffers;
  llvm::Argument* argument = function->arg_begin();
  // A run has all the samples of its call wherever their number is a stride.
  std::vector<llvm::Value*> sizes(2, argument);
  while (sizes.size() < 2 + sizeCount)
    sizes.push_back(++argument);
  int64_t sharedBytes = 0;
  for (const loops::Kernel::Buffer& buffer : kernel.buffers) {
    if (buffer.scratchBytes != 0) {
      buffers.push_back(
          builder.CreatePtrAdd(nvptx::sharedMemory(module), builder.getInt32(sharedBytes)));
      sharedBytes += buffer.scratchBytes;
      continue;
    }
    buffers.push_back(++argument);
    argument->addAttr(llvm::Attribute::NoAlias);
    if (!buffer.isWritten)
      argument->addAttr(llvm::Attribute::ReadOnly);
  }
  emitGpuKernel(builder, kernel, sizes, buffers);
}

} // namespace

GpuCode generateGpuCode(const ModelPlan& plan, CodeFormat format) {
  const std::unique_ptr<llvm::TargetMachine> targetMachine = createTargetMachine();
  llvm::LLVMContext context;
  context.setDiscardValueNames(format != CodeFormat::LlvmIr);
  llvm::Module module(plan.name, context);
  module.setTargetTriple(kTriple);
  module.setDataLayout(targetMachine->createDataLayout());

  GpuCode code;
  for (const auto& [name, routine] : plan.routines()) {
    if (!routine->runsOnGpu())
      continue;
    for (size_t number = 0; const loops::Call& call : routine->best().calls) {
      const auto [entry, isNew] =
          code.kernelNames.try_emplace(call.kernel.get(), fmt::format("{}_{}", name, number++));
      if (isNew)
        defineKernel(module, entry->second, *call.kernel, routine->sizeCount(plan.signature));
    }
  }
  const CodeFormat text = format == CodeFormat::LlvmIr ? format : CodeFormat::Assembly;
  code.text = runLlvm(module, *targetMachine, text)->getBuffer();
  return code;
}

} // namespace nnc

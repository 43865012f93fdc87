#include "codegen/run_llvm.h"

#include "codegen/emit_program.h"
#include "support/error.h"

#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/SmallVectorMemoryBuffer.h>
#include <llvm/Target/TargetMachine.h>

namespace nnc {

namespace {

void verify(const llvm::Module& module) {
  std::string problems;
  llvm::raw_string_ostream stream(problems);
  if (llvm::verifyModule(module, &stream))
    throw InternalError("invalid LLVM IR: " + problems);
}

void simplify(llvm::Module& module, llvm::TargetMachine& targetMachine) {
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager components;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder builder(&targetMachine);
  builder.registerLoopAnalyses(loops);
  builder.registerFunctionAnalyses(functions);
  builder.registerCGSCCAnalyses(components);
  builder.registerModuleAnalyses(modules);
  builder.crossRegisterProxies(loops, functions, components, modules);

  llvm::ModulePassManager passes;
  if (llvm::Error error = builder.parsePassPipeline(passes, kKernelPipeline))
    throw InternalError(llvm::toString(std::move(error)));
  passes.run(module, modules);
}

void writeMachineCode(llvm::Module& module, llvm::TargetMachine& targetMachine, CodeFormat format,
                      llvm::raw_pwrite_stream& out) {
  const auto type = format == CodeFormat::Assembly ? llvm::CodeGenFileType::AssemblyFile
                                                   : llvm::CodeGenFileType::ObjectFile;
  targetMachine.Options.MCOptions.AsmVerbose = format == CodeFormat::Assembly;
  llvm::legacy::PassManager passes;
  ensure(!targetMachine.addPassesToEmitFile(passes, out, nullptr, type),
         "LLVM can write this kind of file");
  passes.run(module);
}

} // namespace

std::unique_ptr<llvm::MemoryBuffer> runLlvm(llvm::Module& module,
                                            llvm::TargetMachine& targetMachine, CodeFormat format) {
  verify(module);
  simplify(module, targetMachine);

  llvm::SmallVector<char, 0> bytes;
  llvm::raw_svector_ostream out(bytes);
  if (format == CodeFormat::LlvmIr)
    module.print(out, nullptr);
  else
    writeMachineCode(module, targetMachine, format, out);
  return std::make_unique<llvm::SmallVectorMemoryBuffer>(std::move(bytes),
                                                         /*RequiresNullTerminator=*/false);
}

} // namespace nnc

#include "codegen/float_mode.h"

#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/Module.h>
#include <llvm/TargetParser/Triple.h>

namespace nnc {

std::function<void()> enterFloatMode(llvm::IRBuilder<>& builder) {
  const llvm::Triple triple(builder.GetInsertBlock()->getModule()->getTargetTriple());
  const auto assembly = [&builder](llvm::Type* result, const char* text, const char* constraints,
                                   llvm::ArrayRef<llvm::Value*> operands) {
    llvm::SmallVector<llvm::Type*> types;
    for (llvm::Value* operand : operands)
      types.push_back(operand->getType());
    auto* type = llvm::FunctionType::get(result, types, false);
    return builder.CreateCall(llvm::InlineAsm::get(type, text, constraints, true), operands);
  };
  if (triple.isX86()) {
    constexpr uint32_t kFlushAndMaskAll = 0x9fc0;
    llvm::Value* saved = builder.CreateAlloca(builder.getInt32Ty());
    llvm::Value* wanted = builder.CreateAlloca(builder.getInt32Ty());
    builder.CreateStore(builder.getInt32(kFlushAndMaskAll), wanted);
    assembly(builder.getVoidTy(), "stmxcsr ($0)\n\tldmxcsr ($1)", "r,r,~{memory}", {saved, wanted});
    return [=, &builder] { assembly(builder.getVoidTy(), "ldmxcsr ($0)", "r,~{memory}", {saved}); };
  }
  if (triple.isAArch64()) {
    constexpr uint64_t kFlush = 1 << 24;
    llvm::Value* saved = assembly(builder.getInt64Ty(), "mrs $0, fpcr", "=r", {});
    const auto set = [=, &builder](llvm::Value* mode) {
      assembly(builder.getVoidTy(), "msr fpcr, $0", "r,~{memory}", {mode});
    };
    set(builder.getInt64(kFlush));
    return [=] { set(saved); };
  }
  return [] {};
}

} // namespace nnc

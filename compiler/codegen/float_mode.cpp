#include "codegen/float_mode.h"

#include "codegen/function_builder.h"

#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/Module.h>
#include <llvm/TargetParser/Triple.h>

namespace nnc {
namespace {

constexpr uint32_t kX86FlushAndMaskAll = 0x9fc0;
constexpr uint32_t kArmFlush = 1 << 24;

llvm::Triple tripleOf(const llvm::IRBuilder<>& builder) {
  return llvm::Triple(builder.GetInsertBlock()->getModule()->getTargetTriple());
}

llvm::Value* assembly(llvm::IRBuilder<>& builder, llvm::Type* result, const char* text,
                      const char* constraints, llvm::ArrayRef<llvm::Value*> operands = {}) {
  llvm::SmallVector<llvm::Type*> types;
  for (llvm::Value* operand : operands)
    types.push_back(operand->getType());
  auto* type = llvm::FunctionType::get(result, types, false);
  return builder.CreateCall(llvm::InlineAsm::get(type, text, constraints, true), operands);
}

llvm::Value* getMode(llvm::IRBuilder<>& builder) {
  if (tripleOf(builder).isAArch64()) // The upper half of the register is reserved.
    return builder.CreateTrunc(assembly(builder, builder.getInt64Ty(), "mrs $0, fpcr", "=r"),
                               builder.getInt32Ty());
  if (!tripleOf(builder).isX86())
    return builder.getInt32(0);
  // x86 moves its mode only to and from memory.
  llvm::Value* word = stackSlot(builder, builder.getInt32Ty());
  assembly(builder, builder.getVoidTy(), "stmxcsr ($0)", "r,~{memory}", {word});
  return builder.CreateLoad(builder.getInt32Ty(), word);
}

void setMode(llvm::IRBuilder<>& builder, llvm::Value* mode) {
  if (tripleOf(builder).isAArch64()) {
    assembly(builder, builder.getVoidTy(), "msr fpcr, $0", "r,~{memory}",
             {builder.CreateZExt(mode, builder.getInt64Ty())});
  } else if (tripleOf(builder).isX86()) {
    llvm::Value* word = stackSlot(builder, builder.getInt32Ty());
    builder.CreateStore(mode, word);
    assembly(builder, builder.getVoidTy(), "ldmxcsr ($0)", "r,~{memory}", {word});
  }
}

} // namespace

llvm::Value* enterFloatMode(llvm::IRBuilder<>& builder) {
  llvm::Value* old = getMode(builder);
  setMode(builder, builder.getInt32(tripleOf(builder).isX86() ? kX86FlushAndMaskAll : kArmFlush));
  return old;
}

void leaveFloatMode(llvm::IRBuilder<>& builder, llvm::Value* old) {
  setMode(builder, old);
}

} // namespace nnc

#include "codegen/gpu/intrinsics.h"

#include <fmt/core.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/IR/Module.h>

namespace nnc::nvptx {
namespace {

using namespace llvm::Intrinsic;

constexpr unsigned kSharedMemory = 3;

llvm::Value* call(llvm::IRBuilder<>& builder, ID intrinsic,
                  llvm::ArrayRef<llvm::Value*> arguments = {}) {
  return builder.CreateIntrinsic(intrinsic, {}, arguments);
}

} // namespace

llvm::Value* sharedMemory(llvm::Module& module) {
  auto* type = llvm::ArrayType::get(llvm::Type::getInt8Ty(module.getContext()), 0);
  return module.getOrInsertGlobal("shared", type, [&] {
    auto* memory = new llvm::GlobalVariable(module, type, false, llvm::GlobalValue::ExternalLinkage,
                                            nullptr, "shared", nullptr,
                                            llvm::GlobalValue::NotThreadLocal, kSharedMemory);
    memory->setAlignment(llvm::Align(128));
    return memory;
  });
}

llvm::Value* blockNumber(llvm::IRBuilder<>& builder) {
  return call(builder, nvvm_read_ptx_sreg_ctaid_x);
}

llvm::Value* threadNumber(llvm::IRBuilder<>& builder) {
  return call(builder, nvvm_read_ptx_sreg_tid_x);
}

void barrier(llvm::IRBuilder<>& builder) {
  call(builder, nvvm_barrier0);
}

void copyAsync(llvm::IRBuilder<>& builder, llvm::Value* destination, llvm::Value* source,
               int64_t bytes, llvm::Value* exists) {
  // LLVM's intrinsic takes a number of bytes to read, which costs five instructions more than this
  // predicate. Only the widest copy can bypass L1.
  const std::string text = fmt::format("cp.async.{}.shared.global [$0], [$1], {}, $2;",
                                       bytes == 16 ? "cg" : "ca", bytes);
  llvm::Value* isMissing = builder.CreateNot(exists);
  auto* type = llvm::FunctionType::get(
      builder.getVoidTy(), {destination->getType(), source->getType(), isMissing->getType()},
      false);
  builder.CreateCall(llvm::InlineAsm::get(type, text, "l,l,b,~{memory}", true),
                     {destination, source, isMissing});
}

void commitCopies(llvm::IRBuilder<>& builder) {
  call(builder, nvvm_cp_async_commit_group);
}

void awaitCopies(llvm::IRBuilder<>& builder, int64_t pending) {
  call(builder, nvvm_cp_async_wait_group, {builder.getInt32(pending)});
}

llvm::Value* dot(llvm::IRBuilder<>& builder, const MatrixInstruction& instruction,
                 llvm::ArrayRef<llvm::Value*> factors, llvm::ArrayRef<llvm::Value*> addends) {
  llvm::SmallVector<llvm::Value*> arguments;
  const bool takesPairs = instruction.left == DType::BF16;
  for (size_t i = 0; i < factors.size(); i += takesPairs ? 2 : 1) {
    llvm::Value* word =
        takesPairs ? call(builder, nvvm_ff2bf16x2_rn, {factors[i + 1], factors[i]}) : factors[i];
    arguments.push_back(builder.CreateBitCast(word, builder.getInt32Ty()));
  }
  arguments.append(addends.begin(), addends.end());
  return call(builder, takesPairs ? nvvm_mma_m16n8k16_row_col_bf16 : nvvm_mma_m16n8k8_row_col_tf32,
              arguments);
}

} // namespace nnc::nvptx

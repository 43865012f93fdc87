#pragma once

#include "loops/kernel.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/TargetParser/Triple.h>

namespace nnc {

/// F16 and BF16 are their bits, and a Bool is a byte.
llvm::Type* llvmTypeOf(DType dtype, llvm::LLVMContext& context);
llvm::Constant* llvmConstantOf(DType dtype, Number number, llvm::LLVMContext& context);

/// The loop IR's arithmetic, on scalars or vectors. It is defined for all operands, has the same
/// meaning on every target, and never becomes a call to a library.
class ArithmeticEmitter {
public:
  /// The builder is inside a function that has its target's features.
  explicit ArithmeticEmitter(llvm::IRBuilder<>& builder);

  /// For an opcode whose operands and result all have the type.
  llvm::Value* compute(loops::Opcode opcode, DType dtype, llvm::ArrayRef<llvm::Value*> x);
  /// To any type but Bool, which is `isNonZero`.
  llvm::Value* convert(llvm::Value* value, DType from, DType to);

  // These give masks.
  llvm::Value* compare(loops::Opcode opcode, DType dtype, llvm::Value* a, llvm::Value* b);
  llvm::Value* isNonZero(llvm::Value* value);

private:
  llvm::Value* onFloats(loops::Opcode opcode, llvm::ArrayRef<llvm::Value*> x);
  llvm::Value* onIntegers(loops::Opcode opcode, bool isSigned, llvm::ArrayRef<llvm::Value*> x);
  llvm::Value* extremum(bool isMax, llvm::Value* a, llvm::Value* b);
  llvm::Value* round(llvm::Value* value);
  llvm::Value* divide(bool isSigned, llvm::Value* a, llvm::Value* b);
  llvm::Value* shift(llvm::Instruction::BinaryOps direction, llvm::Value* bits, llvm::Value* count);
  llvm::Value* toInteger(llvm::Value* value, DType to, llvm::Type* type);
  llvm::Value* toFloat(llvm::Value* value, bool isSigned, llvm::Type* type);

  llvm::IRBuilder<>& builder_;
  llvm::Triple triple_;
  bool hasRounding_;
};

} // namespace nnc

#include "codegen/emit_arithmetic.h"

#include "support/error.h"

#include <llvm/IR/Module.h>

#include <cmath>

namespace nnc {

using loops::Opcode;

llvm::Type* llvmTypeOf(DType dtype, llvm::LLVMContext& context) {
  if (dtype == DType::F32)
    return llvm::Type::getFloatTy(context);
  if (dtype == DType::F64)
    return llvm::Type::getDoubleTy(context);
  return llvm::Type::getIntNTy(context, static_cast<unsigned>(8 * bytesOf(dtype)));
}

llvm::Constant* llvmConstantOf(DType dtype, Number number, llvm::LLVMContext& context) {
  llvm::Type* type = llvmTypeOf(dtype, context);
  return type->isIntegerTy() ? llvm::ConstantInt::get(type, toBits(dtype, number))
                             : llvm::ConstantFP::get(type, static_cast<double>(number));
}

ArithmeticEmitter::ArithmeticEmitter(llvm::IRBuilder<>& builder)
    : builder_(builder), triple_(builder.GetInsertBlock()->getModule()->getTargetTriple()) {
  const llvm::Function& function = *builder.GetInsertBlock()->getParent();
  hasRounding_ = !triple_.isX86() ||
                 function.getFnAttribute("target-features").getValueAsString().contains("+sse4.1");
}

llvm::Value* ArithmeticEmitter::compute(Opcode opcode, DType dtype,
                                        llvm::ArrayRef<llvm::Value*> x) {
  ensure(!isHalf(dtype), "arithmetic on half floats is widened");
  return isFloat(dtype) ? onFloats(opcode, x) : onIntegers(opcode, isSignedInteger(dtype), x);
}

llvm::Value* ArithmeticEmitter::onFloats(Opcode opcode, llvm::ArrayRef<llvm::Value*> x) {
  // clang-format off
  switch (opcode) {
  case Opcode::Neg:    return builder_.CreateFNeg(x[0]);
  case Opcode::Abs:    return builder_.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, x[0]);
  case Opcode::Sqrt:   return builder_.CreateUnaryIntrinsic(llvm::Intrinsic::sqrt, x[0]);
  case Opcode::Round:  return round(x[0]);
  case Opcode::Add:    return builder_.CreateFAdd(x[0], x[1]);
  case Opcode::Sub:    return builder_.CreateFSub(x[0], x[1]);
  case Opcode::Mul:    return builder_.CreateFMul(x[0], x[1]);
  case Opcode::Div:    return builder_.CreateFDiv(x[0], x[1]);
  case Opcode::Max:    return extremum(true, x[0], x[1]);
  case Opcode::Min:    return extremum(false, x[0], x[1]);
  // Not `fma`, which is a library call on a CPU without the instruction.
  case Opcode::MulAdd: return builder_.CreateIntrinsic(llvm::Intrinsic::fmuladd, {x[0]->getType()}, x);
  default:             unreachable("an opcode that floats do not have");
  }
  // clang-format on
}

llvm::Value* ArithmeticEmitter::onIntegers(Opcode opcode, bool isSigned,
                                           llvm::ArrayRef<llvm::Value*> x) {
  using namespace llvm::Intrinsic;
  const auto absolute = [&] {
    return builder_.CreateBinaryIntrinsic(llvm::Intrinsic::abs, x[0], builder_.getFalse());
  };
  // clang-format off
  switch (opcode) {
  case Opcode::Neg:        return builder_.CreateNeg(x[0]);
  case Opcode::Abs:        return isSigned ? absolute() : x[0];
  case Opcode::Add:        return builder_.CreateAdd(x[0], x[1]);
  case Opcode::Sub:        return builder_.CreateSub(x[0], x[1]);
  case Opcode::Mul:        return builder_.CreateMul(x[0], x[1]);
  case Opcode::Div:        return divide(isSigned, x[0], x[1]);
  case Opcode::Max:        return builder_.CreateBinaryIntrinsic(isSigned ? smax : umax, x[0], x[1]);
  case Opcode::Min:        return builder_.CreateBinaryIntrinsic(isSigned ? smin : umin, x[0], x[1]);
  case Opcode::And:        return builder_.CreateAnd(x[0], x[1]);
  case Opcode::Or:         return builder_.CreateOr(x[0], x[1]);
  case Opcode::Xor:        return builder_.CreateXor(x[0], x[1]);
  case Opcode::ShiftLeft:  return shift(llvm::Instruction::Shl, x[0], x[1]);
  case Opcode::ShiftRight: return shift(llvm::Instruction::LShr, x[0], x[1]);
  case Opcode::MulAdd:     return builder_.CreateAdd(builder_.CreateMul(x[0], x[1]), x[2]);
  default:                 unreachable("an opcode that integers do not have");
  }
  // clang-format on
}

llvm::Value* ArithmeticEmitter::compare(Opcode opcode, DType dtype, llvm::Value* a,
                                        llvm::Value* b) {
  if (opcode == Opcode::Equal)
    return isFloat(dtype) ? builder_.CreateFCmpOEQ(a, b) : builder_.CreateICmpEQ(a, b);
  if (isFloat(dtype))
    return builder_.CreateFCmpOLT(a, b);
  return isSignedInteger(dtype) ? builder_.CreateICmpSLT(a, b) : builder_.CreateICmpULT(a, b);
}

llvm::Value* ArithmeticEmitter::isNonZero(llvm::Value* value) {
  llvm::Value* zero = llvm::Constant::getNullValue(value->getType());
  return value->getType()->isFPOrFPVectorTy() ? builder_.CreateFCmpUNE(value, zero)
                                              : builder_.CreateICmpNE(value, zero);
}

llvm::Value* ArithmeticEmitter::extremum(bool isMax, llvm::Value* a, llvm::Value* b) {
  if (triple_.isAArch64() || (triple_.isNVPTX() && a->getType()->isFloatTy()))
    return isMax ? builder_.CreateMaximum(a, b) : builder_.CreateMinimum(a, b);
  // Elsewhere this is one instruction, but it passes on a NaN only from `a`.
  llvm::Value* bWins = isMax ? builder_.CreateFCmpOGT(b, a) : builder_.CreateFCmpOLT(b, a);
  llvm::Value* result = builder_.CreateSelect(bWins, b, a);
  if (const auto* constant = llvm::dyn_cast<llvm::Constant>(b); constant && !constant->isNaN())
    return result;
  // A lane of all ones is a NaN.
  llvm::Type* bits =
      a->getType()->getWithNewType(builder_.getIntNTy(a->getType()->getScalarSizeInBits()));
  llvm::Value* isNan = builder_.CreateSExt(builder_.CreateFCmpUNO(b, b), bits);
  return builder_.CreateBitCast(builder_.CreateOr(builder_.CreateBitCast(result, bits), isNan),
                                a->getType());
}

llvm::Value* ArithmeticEmitter::round(llvm::Value* value) {
  if (hasRounding_)
    return builder_.CreateUnaryIntrinsic(llvm::Intrinsic::roundeven, value);
  // From this number on all floats are whole, so adding it rounds.
  llvm::Type* type = value->getType();
  llvm::Value* large = llvm::ConstantFP::get(type, std::ldexp(1, type->getFPMantissaWidth() - 1));
  llvm::Value* size = builder_.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, value);
  llvm::Value* rounded = builder_.CreateFSub(builder_.CreateFAdd(size, large), large);
  llvm::Value* withSign = builder_.CreateCopySign(rounded, value);
  return builder_.CreateSelect(builder_.CreateFCmpOLT(size, large), withSign, value);
}

/// Hardware traps on a divisor of 0, and on the lowest integer divided by -1. Multiplying by those
/// two divisors gives the right results instead.
llvm::Value* ArithmeticEmitter::divide(bool isSigned, llvm::Value* a, llvm::Value* b) {
  llvm::Value* one = llvm::ConstantInt::get(a->getType(), 1);
  llvm::Value* mayTrap = builder_.CreateICmpULE(isSigned ? builder_.CreateAdd(b, one) : b, one);
  llvm::Value* divisor = builder_.CreateSelect(mayTrap, one, b);
  llvm::Value* quotient =
      isSigned ? builder_.CreateSDiv(a, divisor) : builder_.CreateUDiv(a, divisor);
  return builder_.CreateSelect(mayTrap, builder_.CreateMul(a, b), quotient);
}

llvm::Value* ArithmeticEmitter::shift(llvm::Instruction::BinaryOps direction, llvm::Value* bits,
                                      llvm::Value* count) {
  llvm::Type* type = bits->getType();
  llvm::Value* shifted = builder_.CreateBinOp(direction, bits, count);
  llvm::Value* width = llvm::ConstantInt::get(type, type->getScalarSizeInBits());
  return builder_.CreateSelect(builder_.CreateICmpULT(count, width), shifted,
                               llvm::Constant::getNullValue(type));
}

llvm::Value* ArithmeticEmitter::convert(llvm::Value* value, DType from, DType to) {
  llvm::Type* type = value->getType()->getWithNewType(llvmTypeOf(to, builder_.getContext()));
  if (isFloat(from))
    return isFloat(to) ? builder_.CreateFPCast(value, type) : toInteger(value, to, type);
  return isFloat(to) ? toFloat(value, isSignedInteger(from), type)
                     : builder_.CreateIntCast(value, type, isSignedInteger(from));
}

/// LLVM's saturating conversion would take the lanes one by one on x86.
llvm::Value* ArithmeticEmitter::toInteger(llvm::Value* value, DType to, llvm::Type* type) {
  const auto number = [&](double x) { return llvm::ConstantFP::get(value->getType(), x); };
  const bool isSigned = isSignedInteger(to);
  const double end = std::ldexp(1, infoOf(to).digits);
  llvm::Value* lowest = number(isSigned ? -end : 0);
  llvm::Value* raised = builder_.CreateSelect(builder_.CreateFCmpOLT(value, lowest), lowest, value);
  llvm::Value* fitting =
      builder_.CreateSelect(builder_.CreateFCmpOLT(raised, number(end)), raised, number(0));
  llvm::Value* whole =
      isSigned ? builder_.CreateFPToSI(fitting, type) : builder_.CreateFPToUI(fitting, type);
  return builder_.CreateSelect(builder_.CreateFCmpOGE(value, number(end)),
                               llvm::ConstantInt::get(type, toBits(to, end)), whole);
}

llvm::Value* ArithmeticEmitter::toFloat(llvm::Value* value, bool isSigned, llvm::Type* type) {
  auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(type);
  if (vector == nullptr || value->getType()->getScalarSizeInBits() < 64)
    return isSigned ? builder_.CreateSIToFP(value, type) : builder_.CreateUIToFP(value, type);
  // For a whole vector, some targets go by way of float64, and so round twice.
  llvm::Value* result = llvm::Constant::getNullValue(type);
  for (uint64_t lane = 0; lane < vector->getNumElements(); ++lane) {
    llvm::Value* element = builder_.CreateExtractElement(value, lane);
    result = builder_.CreateInsertElement(
        result, toFloat(element, isSigned, vector->getElementType()), lane);
  }
  return result;
}

} // namespace nnc

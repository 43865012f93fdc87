#include "codegen/call_sizes.h"

#include <nnc/abi.h>

namespace nnc {
namespace {

static_assert(NNC_MAX_RANK > kMaxRank, "a tensor that each sample repeats gains an axis");

/// For Extent::computeWith.
struct Int64Arithmetic {
  llvm::Value* number(int64_t value) const { return b.getInt64(value); }
  llvm::Value* add(llvm::Value* x, llvm::Value* y) const { return b.CreateAdd(x, y); }
  llvm::Value* multiply(llvm::Value* x, llvm::Value* y) const { return b.CreateMul(x, y); }
  llvm::Value* negativePart(llvm::Value* x) const {
    return b.CreateBinaryIntrinsic(llvm::Intrinsic::smin, x, number(0));
  }
  llvm::Value* floorDiv(llvm::Value* x, int64_t divisor) const {
    llvm::Value* lowered = add(x, b.CreateSelect(b.CreateIsNeg(x), number(1 - divisor), number(0)));
    return b.CreateSDiv(lowered, number(divisor));
  }

  FunctionBuilder& b;
  llvm::function_ref<llvm::Value*(const std::string&)> size;
};

void storeDims(FunctionBuilder& b, const CallSizes& sizes, const Shape& shape, llvm::Value* dims) {
  for (size_t axis = 0; axis < shape.size(); ++axis)
    b.CreateStore(sizes.valueOf(shape[axis]), b.CreateConstGEP1_64(b.getInt64Ty(), dims, axis));
}

} // namespace

CallSizes::CallSizes(FunctionBuilder& builder, const Sizes& bounds, llvm::Value* batch,
                     llvm::Value* sizes)
    : builder_(builder), bounds_(bounds), batch_(batch) {
  llvm::Type* type = builder.sizeType();
  for (size_t i = 0; i < bounds.others.size(); ++i)
    others_.push_back(builder.CreateLoad(type, builder.CreateConstGEP1_64(type, sizes, i)));
}

llvm::Value* CallSizes::valueOf(const Extent& extent) const {
  const auto size = [&](const std::string& name) {
    const auto other = std::ranges::find(bounds_.others, name, &Sizes::Size::name);
    return builder_.CreateZExt(name == kBatchName ? batch_
                                                  : others_.at(other - bounds_.others.begin()),
                               builder_.getInt64Ty());
  };
  return extent.computeWith(Int64Arithmetic{builder_, size});
}

void emitSizeCheck(FunctionBuilder& builder, const Signature& signature, llvm::Value* count,
                   llvm::Value* sizes) {
  const Sizes& bounds = signature.bounds;
  const auto refuseIf = [&](llvm::Value* condition) {
    builder.returnIf(condition, builder.getInt32(NNC_ERROR_SIZE));
  };
  const auto requireWithin = [&](llvm::Value* size, int64_t bound) {
    refuseIf(
        builder.CreateICmpUGE(builder.CreateSub(size, builder.getSize(1)), builder.getSize(bound)));
  };
  if (signature.needsOneRun)
    requireWithin(count, bounds.batch);
  if (!bounds.others.empty())
    refuseIf(builder.CreateIsNull(sizes));
  // What holds for one of several independent samples holds for all.
  const CallSizes call(builder, bounds, signature.needsOneRun ? count : builder.getSize(1), sizes);
  for (size_t i = 0; i < bounds.others.size(); ++i)
    requireWithin(call.others()[i], bounds.others[i].value);
  for (const Extent& condition : signature.conditions)
    if (condition.range(bounds).low < 0)
      refuseIf(builder.CreateIsNeg(call.valueOf(condition)));
}

llvm::Function* emitShapeFunction(llvm::Module& module, const Signature& signature) {
  llvm::Type* size = sizeTypeOf(module);
  llvm::Type* pointer = llvm::PointerType::get(module.getContext(), 0);
  FunctionBuilder b(module, "shape", llvm::Type::getInt32Ty(module.getContext()),
                    {size, size, pointer, pointer});
  emitSizeCheck(b, signature, b.argument(1), b.argument(2));
  const CallSizes sizes(b, signature.bounds, b.argument(1), b.argument(2));
  auto* type = llvm::StructType::get(llvm::ArrayType::get(b.getInt64Ty(), NNC_MAX_RANK), size,
                                     b.getInt32Ty());
  for (size_t number = 0; const TensorInfo& tensor : signature.tensors())
    emitIf(b, b.CreateICmpEQ(b.argument(0), b.getSize(number++)), [&] {
      const Shape shape = tensor.wholeShape();
      storeDims(b, sizes, shape, b.argument(3));
      b.CreateStore(b.CreateTrunc(sizes.valueOf(productOf(shape)), size),
                    b.CreateStructGEP(type, b.argument(3), 1));
      b.CreateStore(b.getInt32(shape.size()), b.CreateStructGEP(type, b.argument(3), 2));
    });
  b.CreateRet(b.getInt32(NNC_OK));
  return b.function();
}

void exportOutputShapes(llvm::Module& module, const ModelPlan& plan) {
  const Signature& signature = plan.signature;
  std::vector<llvm::Type*> parameters(2 + signature.outputs.size(),
                                      llvm::PointerType::get(module.getContext(), 0));
  parameters.front() = sizeTypeOf(module);
  FunctionBuilder b(module, plan.shapesSymbol(), llvm::Type::getInt32Ty(module.getContext()),
                    parameters);
  emitSizeCheck(b, signature, b.argument(0), b.argument(1));
  const CallSizes sizes(b, signature.bounds, b.argument(0), b.argument(1));
  for (size_t i = 0; i < signature.outputs.size(); ++i)
    emitIf(b, b.CreateIsNotNull(b.argument(2 + i)),
           [&] { storeDims(b, sizes, signature.outputs[i].wholeShape(), b.argument(2 + i)); });
  b.CreateRet(b.getInt32(NNC_OK));
  b.exportFunction();
}

} // namespace nnc

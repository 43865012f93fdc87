#include "codegen/emit_kernel.h"

#include "codegen/emit_index.h"
#include "codegen/function_builder.h"
#include "codegen/gpu/intrinsics.h"
#include "support/error.h"

#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/Module.h>
#include <llvm/TargetParser/Triple.h>

#include <cmath>
#include <numeric>

namespace nnc {
namespace {

using namespace loops;

constexpr unsigned kFirstBufferArgument = 3;
constexpr int kMostVectorRegisters = 32;

class KernelEmitter {
public:
  KernelEmitter(llvm::IRBuilder<>& builder, const Kernel& kernel, llvm::Value* samples,
                std::vector<llvm::Value*> buffers)
      : function_(*builder.GetInsertBlock()->getParent()), kernel_(kernel),
        triple_(function_.getParent()->getTargetTriple()), builder_(builder),
        indices_(builder_, kernel.space), buffers_(std::move(buffers)),
        values_(kernel.registers.size()), slots_(kernel.registers.size()),
        masks_(kernel.registers.size()) {
    indices_.bind(kernel_.samples, samples);
  }

  void emitBlocks(llvm::Value* first, llvm::Value* end) {
    emitLoop(kernel_.block, first, end, kernel_.body);
    builder_.CreateRetVoid();
  }

  void emitThread() {
    indices_.bind(kernel_.block, nvptx::blockNumber(builder_));
    indices_.bind(kernel_.thread, nvptx::threadNumber(builder_));
    emitBlock(kernel_.body);
    builder_.CreateRetVoid();
  }

  void operator()(const Constant& s) {
    llvm::Type* type = vectorOf(s.result);
    set(s.result, type->isFPOrFPVectorTy()
                      ? llvm::ConstantFP::get(type, s.value)
                      : llvm::ConstantInt::get(type, static_cast<uint32_t>(std::llround(s.value))));
  }

  void operator()(const IndexValue& s) {
    llvm::Value* indices = indexVector(s.index);
    llvm::Type* type = vectorOf(s.result);
    set(s.result, type->isFPOrFPVectorTy() ? builder_.CreateSIToFP(indices, type) : indices);
  }

  void operator()(const IndexOf& s) {
    const Index variable = Index::variable(s.variable);
    for (int64_t lane = 0; lane < kernel_.space.lanesOf(variable); ++lane) {
      llvm::Value* element = laneOf(get(s.value), lane);
      indices_.bind(variable, builder_.CreateSExt(element, indices_.type()), lane);
    }
  }

  void operator()(const Within& s) {
    const Index distance = s.index - s.bounds.low;
    if (kernel_.space.lanesOf(distance) == 1) {
      setMask(s.result, splat(isWithin(s.index, s.bounds)));
      return;
    }
    llvm::Value* distances = indexVector(distance);
    setMask(s.result, builder_.CreateICmpULT(distances, llvm::ConstantInt::get(distances->getType(),
                                                                               s.bounds.size())));
  }

  void operator()(const Compute& s) {
    if (s.opcode == Opcode::Copy && !slots_[s.result.number])
      slots_[s.result.number] = stackSlot(builder_, vectorOf(s.result));
    if (s.opcode == Opcode::Less || s.opcode == Opcode::Equal)
      setMask(s.result, compare(s));
    else
      set(s.result, compute(s));
  }

  void operator()(const Load& s) {
    const Access& source = s.source;
    llvm::Type* element = elementOf(source);
    const int64_t lanes = kernel_.space.lanesOf(source.offset);
    const auto load = [&](llvm::Type* type, int64_t lane) {
      return builder_.CreateAlignedLoad(type, address(source, lane), alignmentOf(source));
    };
    if (lanes == 1)
      set(s.result, splat(load(element, 0)));
    else if (kernel_.space.laneStride(source.offset) == 1)
      set(s.result,
          resize(load(vectorOf(element, s.mayOverread ? kernel_.lanes : lanes), 0), kernel_.lanes));
    else
      set(s.result, fromLanes(element, lanes, [&](int64_t lane) { return load(element, lane); }));
  }

  void operator()(const Store& s) {
    const Index& offset = s.destination.offset;
    const int64_t lanes = kernel_.space.lanesOf(offset);
    llvm::Value* value = get(s.value);
    if (kernel_.space.laneStride(offset) == 1) {
      builder_.CreateAlignedStore(resize(value, lanes), address(s.destination, 0),
                                  alignmentOf(s.destination));
      return;
    }
    for (int64_t lane = 0; lane < lanes; ++lane) {
      llvm::Value* element = laneOf(value, lane);
      builder_.CreateAlignedStore(element, address(s.destination, lane),
                                  alignmentOf(s.destination));
    }
  }

  void operator()(const Prefetch& s) {
    // Into the second-level cache, as data.
    builder_.CreateIntrinsic(llvm::Intrinsic::prefetch, {builder_.getPtrTy()},
                             {address(s.source, 0), builder_.getInt32(s.forWriting),
                              builder_.getInt32(2), builder_.getInt32(1)});
  }

  /// Left alone, LLVM's allocator gives registers to values hoisted from the epilogue, and then
  /// spills accumulators in the inner loop.
  void operator()(FreeRegisters /*hint*/) {
    if (triple_.isWasm()) // Its registers are the engine's to allocate.
      return;
    std::string clobbers;
    for (int i = 0; i < kMostVectorRegisters; ++i)
      clobbers += fmt::format("{}~{{{}{}}}", i == 0 ? "" : ",", triple_.isX86() ? "xmm" : "v", i);
    auto* type = llvm::FunctionType::get(builder_.getVoidTy(), false);
    builder_.CreateCall(llvm::InlineAsm::get(type, "", clobbers, true))
        ->setOnlyAccessesInaccessibleMemory();
  }

  void operator()(const Loop& s) {
    emitLoop(Index::variable(s.counter), indices_.constant(0), indices_.emit(s.count), s.body);
  }

  void operator()(const IfWithin& s) {
    emitIf(builder_, isWithin(s.index, s.bounds), [&] { emitBlock(s.body); });
  }

  void operator()(const IfNonZero& s) {
    emitIf(builder_, isNonZero(laneOf(get(s.value), 0)), [&] { emitBlock(s.body); });
  }

  void operator()(Barrier /*statement*/) { nvptx::barrier(builder_); }
  void operator()(CommitCopies /*statement*/) { nvptx::commitCopies(builder_); }
  void operator()(const AwaitCopies& s) { nvptx::awaitCopies(builder_, s.pending); }

  void operator()(const CopyAsync& s) {
    llvm::Value* exists = builder_.getTrue();
    for (const Guard& guard : s.guards)
      exists = builder_.CreateAnd(isWithin(guard.index, guard.bounds), exists);
    llvm::Value* source = address(s.source, 0);
    nvptx::copyAsync(builder_, address(s.destination, 0), source,
                     s.count * bytesOf(kernel_.buffers[s.source.buffer].dtype), exists);
  }

  void operator()(const Dot& s) {
    llvm::SmallVector<llvm::Value*> factors = getAll(s.left);
    factors.append(getAll(s.right));
    llvm::Value* sums = nvptx::dot(builder_, s.instruction, factors, getAll(s.addends));
    for (unsigned i = 0; i < s.results.size(); ++i)
      set(s.results[i], builder_.CreateExtractValue(sums, i));
  }

private:
  llvm::BasicBlock* newBlock(const char* name) {
    return llvm::BasicBlock::Create(function_.getContext(), name, &function_);
  }

  void emitBlock(const Block& block) {
    indices_.enterScope();
    for (const Statement& statement : block)
      statement.visit(*this);
    indices_.leaveScope();
  }

  /// Runs at least once.
  void emitLoop(const Index& counter, llvm::Value* begin, llvm::Value* end, const Block& body) {
    llvm::BasicBlock* before = builder_.GetInsertBlock();
    llvm::BasicBlock* loop = newBlock("loop");
    builder_.CreateBr(loop);
    builder_.SetInsertPoint(loop);
    llvm::PHINode* value = builder_.CreatePHI(indices_.type(), 2);
    value->addIncoming(begin, before);
    indices_.bind(counter, value);
    emitBlock(body);
    llvm::Value* next = builder_.CreateAdd(value, indices_.constant(1), "", true, true);
    value->addIncoming(next, builder_.GetInsertBlock());
    llvm::BasicBlock* after = newBlock("after");
    builder_.CreateCondBr(builder_.CreateICmpNE(next, end), loop, after);
    builder_.SetInsertPoint(after);
  }

  static llvm::Type* vectorOf(llvm::Type* element, int64_t lanes) {
    return llvm::FixedVectorType::get(element, static_cast<unsigned>(lanes));
  }
  llvm::Type* vectorOf(Register value) {
    llvm::Type* element = llvmTypeOf(kernel_.registers[value.number], function_.getContext());
    return kernel_.lanes == 1 ? element : vectorOf(element, kernel_.lanes);
  }
  llvm::Type* elementOf(const Access& access) {
    return llvmTypeOf(kernel_.buffers[access.buffer].dtype, function_.getContext());
  }

  llvm::Value* address(const Access& access, int64_t lane) {
    return indices_.emitAddress(elementOf(access), buffers_[access.buffer], access.offset, lane);
  }

  /// On a GPU this lets LLVM merge the accesses to neighbouring elements.
  llvm::Align alignmentOf(const Access& access) const {
    const Kernel::Buffer& buffer = kernel_.buffers[access.buffer];
    return llvm::Align(
        std::gcd(buffer.alignment, commonFactorOf(access.offset) * bytesOf(buffer.dtype)));
  }

  llvm::Value* get(Register value) {
    if (llvm::AllocaInst* slot = slots_[value.number])
      return builder_.CreateLoad(slot->getAllocatedType(), slot);
    return values_[value.number];
  }

  llvm::SmallVector<llvm::Value*> getAll(const std::vector<Register>& values) {
    llvm::SmallVector<llvm::Value*> all;
    for (const Register value : values)
      all.push_back(get(value));
    return all;
  }

  llvm::Value* laneOf(llvm::Value* vector, int64_t lane) {
    return kernel_.lanes == 1 ? vector : builder_.CreateExtractElement(vector, lane);
  }

  void set(Register result, llvm::Value* value) {
    if (llvm::AllocaInst* slot = slots_[result.number])
      builder_.CreateStore(value, slot);
    else
      values_[result.number] = value;
  }

  /// Keeps the mask beside its ones and zeros, for selections to use directly.
  void setMask(Register result, llvm::Value* mask) {
    masks_[result.number] = mask;
    llvm::Type* type = vectorOf(result);
    llvm::Constant* one =
        type->isFPOrFPVectorTy() ? llvm::ConstantFP::get(type, 1) : llvm::ConstantInt::get(type, 1);
    set(result, builder_.CreateSelect(mask, one, llvm::Constant::getNullValue(type)));
  }

  llvm::Value* splat(llvm::Value* scalar) {
    if (kernel_.lanes == 1)
      return scalar;
    return builder_.CreateVectorSplat(static_cast<unsigned>(kernel_.lanes), scalar);
  }

  /// Drops lanes, or adds zeros.
  llvm::Value* resize(llvm::Value* vector, int64_t lanes) {
    const auto has =
        static_cast<int>(llvm::cast<llvm::FixedVectorType>(vector->getType())->getNumElements());
    if (has == lanes)
      return vector;
    llvm::SmallVector<int> mask(lanes, has);
    std::iota(mask.begin(), mask.begin() + std::min<int64_t>(has, lanes), 0);
    return builder_.CreateShuffleVector(vector, llvm::Constant::getNullValue(vector->getType()),
                                        mask);
  }

  llvm::Value* fromLanes(llvm::Type* element, int64_t lanes,
                         llvm::function_ref<llvm::Value*(int64_t)> valueOfLane) {
    llvm::Value* vector = llvm::Constant::getNullValue(vectorOf(element, kernel_.lanes));
    for (int64_t lane = 0; lane < lanes; ++lane)
      vector = builder_.CreateInsertElement(vector, valueOfLane(lane), lane);
    return vector;
  }

  llvm::Value* indexVector(const Index& index) {
    llvm::Type* element = builder_.getInt32Ty();
    const auto valueOfLane = [&](int64_t lane) {
      return builder_.CreateTrunc(indices_.emit(index, lane), element);
    };
    if (kernel_.lanes == 1)
      return valueOfLane(0);
    const std::optional<int64_t> stride = kernel_.space.laneStride(index);
    if (!stride)
      return fromLanes(element, kernel_.space.lanesOf(index), valueOfLane);
    llvm::Value* steps = fromLanes(element, kernel_.lanes, [&](int64_t lane) {
      return builder_.getInt32(static_cast<uint32_t>(lane * *stride));
    });
    return builder_.CreateAdd(splat(valueOfLane(0)), steps);
  }

  llvm::Value* isWithin(const Index& index, Interval bounds) {
    return builder_.CreateICmpULT(indices_.emit(index - bounds.low),
                                  indices_.constant(bounds.size()));
  }

  llvm::Value* isNonZero(llvm::Value* value) {
    llvm::Value* zero = llvm::Constant::getNullValue(value->getType());
    return value->getType()->isFPOrFPVectorTy() ? builder_.CreateFCmpUNE(value, zero)
                                                : builder_.CreateICmpNE(value, zero);
  }

  llvm::Value* compare(const Compute& s) {
    llvm::Value* a = get(s.operands[0]);
    llvm::Value* b = get(s.operands[1]);
    const bool isLess = s.opcode == Opcode::Less;
    if (a->getType()->isFPOrFPVectorTy())
      return isLess ? builder_.CreateFCmpOLT(a, b) : builder_.CreateFCmpOEQ(a, b);
    return isLess ? builder_.CreateICmpSLT(a, b) : builder_.CreateICmpEQ(a, b);
  }

  llvm::Value* extremum(bool isMax, llvm::Value* a, llvm::Value* b) {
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

  llvm::Value* convert(llvm::Value* value, llvm::Type* type) {
    if (!type->isFPOrFPVectorTy() && value->getType() != type)
      return builder_.CreateFreeze(builder_.CreateFPToSI(value, type));
    if (!value->getType()->isFPOrFPVectorTy() && value->getType() != type)
      return builder_.CreateSIToFP(value, type);
    return value->getType() == type ? value : builder_.CreateFPCast(value, type);
  }

  llvm::Value* swapLanes(llvm::Value* value, llvm::Value* distance) {
    const auto flipped = llvm::cast<llvm::Constant>(distance)->getUniqueInteger().getSExtValue();
    llvm::SmallVector<int> mask;
    for (int64_t lane = 0; lane < kernel_.lanes; ++lane)
      mask.push_back(static_cast<int>(lane ^ flipped));
    return builder_.CreateShuffleVector(value, mask);
  }

  llvm::Value* compute(const Compute& s) {
    using Binary = llvm::Instruction::BinaryOps;
    const llvm::SmallVector<llvm::Value*> x = getAll(s.operands);
    llvm::Type* type = vectorOf(s.result);
    const auto binary = [&](Binary onFloats, Binary onIntegers) {
      return builder_.CreateBinOp(type->isFPOrFPVectorTy() ? onFloats : onIntegers, x[0], x[1]);
    };
    llvm::Value* mask = masks_[s.operands[0].number];
    // clang-format off
    switch (s.opcode) {
    case Opcode::Copy:        return x[0];
    case Opcode::Neg:         return builder_.CreateFNeg(x[0]);
    case Opcode::Abs:         return builder_.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, x[0]);
    case Opcode::Sqrt:        return builder_.CreateUnaryIntrinsic(llvm::Intrinsic::sqrt, x[0]);
    case Opcode::Convert:     return convert(x[0], type);
    case Opcode::Reinterpret: return builder_.CreateBitCast(x[0], type);
    case Opcode::Add:         return binary(Binary::FAdd, Binary::Add);
    case Opcode::Sub:         return binary(Binary::FSub, Binary::Sub);
    case Opcode::Mul:         return binary(Binary::FMul, Binary::Mul);
    case Opcode::Div:         return builder_.CreateFDiv(x[0], x[1]);
    case Opcode::Max:         return extremum(true, x[0], x[1]);
    case Opcode::Min:         return extremum(false, x[0], x[1]);
    case Opcode::And:         return builder_.CreateAnd(x[0], x[1]);
    case Opcode::Xor:         return builder_.CreateXor(x[0], x[1]);
    case Opcode::ShiftLeft:   return builder_.CreateShl(x[0], builder_.CreateAnd(x[1], 31));
    case Opcode::ShiftRight:  return builder_.CreateLShr(x[0], builder_.CreateAnd(x[1], 31));
    case Opcode::Select:      return builder_.CreateSelect(mask ? mask : isNonZero(x[0]), x[1], x[2]);
    // Not `fma`, which is a library call on a CPU without the instruction.
    case Opcode::MulAdd:      return builder_.CreateIntrinsic(llvm::Intrinsic::fmuladd, {type}, x);
    case Opcode::SwapLanes:   return swapLanes(x[0], x[1]);
    default:                  unreachable("comparison");
    }
    // clang-format on
  }

  llvm::Function& function_;
  const Kernel& kernel_;
  llvm::Triple triple_;
  llvm::IRBuilder<>& builder_;
  IndexEmitter indices_;
  std::vector<llvm::Value*> buffers_;
  // By register. An accumulator has a stack slot instead of a value, until LLVM promotes it.
  std::vector<llvm::Value*> values_;
  std::vector<llvm::AllocaInst*> slots_;
  std::vector<llvm::Value*> masks_;
};

} // namespace

llvm::Type* llvmTypeOf(DType dtype, llvm::LLVMContext& context) {
  if (dtype == DType::I32)
    return llvm::Type::getInt32Ty(context);
  return dtype == DType::F64 ? llvm::Type::getDoubleTy(context) : llvm::Type::getFloatTy(context);
}

llvm::Constant* constantArrayOf(const Program::Constant& constant, llvm::LLVMContext& context) {
  const auto convertedTo = [&](auto element) {
    std::vector<decltype(element)> elements;
    elements.reserve(constant.values->size());
    for (const double value : *constant.values)
      elements.push_back(static_cast<decltype(element)>(value));
    return llvm::ConstantDataArray::get(context, elements);
  };
  return constant.dtype == DType::I32   ? convertedTo(int32_t{})
         : constant.dtype == DType::F64 ? convertedTo(double{})
                                        : convertedTo(float{});
}

void emitKernel(llvm::Function& function, const Kernel& kernel) {
  llvm::IRBuilder<> builder(llvm::BasicBlock::Create(function.getContext(), "entry", &function));
  const auto buffers =
      llvm::make_pointer_range(llvm::drop_begin(function.args(), kFirstBufferArgument));
  KernelEmitter(builder, kernel, function.getArg(2), {buffers.begin(), buffers.end()})
      .emitBlocks(function.getArg(0), function.getArg(1));
}

void emitGpuKernel(llvm::IRBuilder<>& builder, const Kernel& kernel, llvm::Value* samples,
                   std::vector<llvm::Value*> buffers) {
  KernelEmitter(builder, kernel, samples, std::move(buffers)).emitThread();
}

llvm::Value* emitBlockCount(llvm::IRBuilder<>& builder, const Kernel& kernel,
                            llvm::Value* samples) {
  IndexEmitter indices(builder, kernel.space);
  indices.bind(kernel.samples, samples);
  return indices.emit(kernel.blockCount);
}

} // namespace nnc

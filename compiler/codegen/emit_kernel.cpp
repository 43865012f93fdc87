#include "codegen/emit_kernel.h"

#include "codegen/emit_arithmetic.h"
#include "codegen/emit_dot.h"
#include "codegen/emit_index.h"
#include "codegen/emit_tiles.h"
#include "codegen/function_builder.h"
#include "codegen/gpu/intrinsics.h"
#include "support/error.h"

#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/Module.h>
#include <llvm/TargetParser/Triple.h>

#include <numeric>

namespace nnc {
namespace {

using namespace loops;

constexpr unsigned kFirstBufferArgument = 3;
constexpr int kMostVectorRegisters = 32;

auto readerOf(llvm::IRBuilder<>& builder, llvm::Value* sizes) {
  return [&builder, sizes](size_t slot) -> llvm::Value* {
    llvm::Type* type = sizeTypeOf(*builder.GetInsertBlock()->getModule());
    return builder.CreateLoad(type, builder.CreateConstGEP1_64(type, sizes, slot));
  };
}

class KernelEmitter {
public:
  KernelEmitter(llvm::IRBuilder<>& builder, const Kernel& kernel, IndexEmitter::SizeAt sizeAt,
                std::vector<llvm::Value*> buffers)
      : function_(*builder.GetInsertBlock()->getParent()), kernel_(kernel),
        triple_(function_.getParent()->getTargetTriple()), builder_(builder), arithmetic_(builder),
        indices_(builder_, kernel.space, sizeAt), buffers_(std::move(buffers)),
        values_(kernel.registers.size()), slots_(kernel.registers.size()),
        masks_(kernel.registers.size()) {}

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
    set(s.result, splat(llvmConstantOf(typeOf(s.result), s.value, function_.getContext())));
  }

  void operator()(const IndexValue& s) {
    set(s.result, arithmetic_.convert(indexVector(s.index), DType::I32, typeOf(s.result)));
  }

  void operator()(const IndexOf& s) {
    const Index variable = Index::variable(s.variable);
    for (int64_t lane = 0; lane < kernel_.space.lanesOf(variable); ++lane) {
      llvm::Value* element = laneOf(get(s.value), lane);
      indices_.bind(variable, builder_.CreateSExt(element, indices_.type()), lane);
    }
  }

  void operator()(const Within& s) { setMask(s.result, lanesWithin(s.index, s.bounds)); }

  void operator()(const Compute& s) {
    if (s.opcode == Opcode::Copy && !slots_[s.result.number])
      slots_[s.result.number] = stackSlot(builder_, vectorOf(s.result));
    if (llvm::Value* mask = slots_[s.result.number] ? nullptr : maskOf(s))
      setMask(s.result, mask);
    else
      set(s.result, compute(s));
  }

  void operator()(const Load& s) {
    const Access& source = s.source;
    llvm::Type* element = llvmTypeOf(typeOf(s.result), function_.getContext());
    const int64_t lanes = kernel_.space.lanesOf(source.offset);
    llvm::Value* mask = lanesThatPass(s.guards, lanes);
    const auto load = [&](llvm::Type* type, int64_t lane) {
      return builder_.CreateAlignedLoad(type, address(source, lane, mask), alignmentOf(source));
    };
    if (lanes == 1)
      set(s.result, splat(load(element, 0)));
    else if (kernel_.space.laneStride(source.offset) != s.run)
      set(s.result, fromLanes(element, lanes, [&](int64_t lane) { return load(element, lane); }));
    else if (mask)
      set(s.result, resize(builder_.CreateMaskedLoad(
                               vectorOf(element, lanes), address(source, 0), alignmentOf(source),
                               mask, llvm::Constant::getNullValue(vectorOf(element, lanes))),
                           kernel_.lanes));
    else
      set(s.result,
          resize(load(vectorOf(element, s.mayOverread ? kernel_.lanes : lanes), 0), kernel_.lanes));
    if (typeOf(s.result) == DType::Bool) // A caller's true may be any byte but zero.
      setMask(s.result, isNonZero(s.result));
  }

  void operator()(const Store& s) {
    const Index& offset = s.destination.offset;
    const int64_t lanes = kernel_.space.lanesOf(offset);
    const llvm::Align alignment = alignmentOf(s.destination);
    llvm::Value* value = get(s.value);
    llvm::Value* mask = lanesThatPass(s.guards, lanes);
    if (kernel_.space.laneStride(offset) != 1) {
      for (int64_t lane = 0; lane < lanes; ++lane) {
        llvm::Value* element = laneOf(value, lane);
        builder_.CreateAlignedStore(element, address(s.destination, lane, mask), alignment);
      }
      return;
    }
    value = resize(value, lanes);
    llvm::Value* start = address(s.destination, 0);
    const auto storeAll = [&] { builder_.CreateAlignedStore(value, start, alignment); };
    if (!mask) {
      storeAll();
      return;
    }
    // On some CPUs a masked store takes tens of cycles.
    llvm::Value* allPass = builder_.CreateAndReduce(mask);
    emitIf(builder_, allPass, storeAll);
    emitIf(builder_, builder_.CreateNot(allPass),
           [&] { builder_.CreateMaskedStore(value, start, alignment, mask); });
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
    emitIf(builder_, arithmetic_.isNonZero(laneOf(get(s.value), 0)), [&] { emitBlock(s.body); });
  }

  void operator()(const WithTiles& s) {
    tiles_.emplace(builder_, s);
    emitBlock(s.body);
    tiles_->release();
  }

  void operator()(const TileOperation& s) {
    if (s.touchesMemory())
      tiles_->emit(s, address(s.memory, 0), bytesOf(kernel_.buffers[s.memory.buffer].dtype));
    else
      tiles_->emit(s, nullptr, 0);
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
    if (!triple_.isNVPTX()) {
      set(s.results[0],
          emitDot(builder_, s.instruction, get(s.left[0]), get(s.right[0]), get(s.addends[0])));
      return;
    }
    llvm::SmallVector<llvm::Value*> factors = getAll(s.left);
    factors.append(getAll(s.right));
    llvm::Value* sums = nvptx::dot(builder_, s.instruction, factors, getAll(s.addends));
    for (unsigned i = 0; i < s.results.size(); ++i)
      set(s.results[i], builder_.CreateExtractValue(sums, i));
  }

private:
  void emitBlock(const Block& block) {
    indices_.enterScope();
    for (const Statement& statement : block)
      statement.visit(*this);
    indices_.leaveScope();
  }

  /// Runs at least once.
  void emitLoop(const Index& counter, llvm::Value* begin, llvm::Value* end, const Block& body) {
    nnc::emitLoop(builder_, begin, end, [&](llvm::Value* value) {
      indices_.bind(counter, value);
      emitBlock(body);
    });
  }

  DType typeOf(Register value) const { return kernel_.registers[value.number]; }
  static llvm::Type* vectorOf(llvm::Type* element, int64_t lanes) {
    return llvm::FixedVectorType::get(element, static_cast<unsigned>(lanes));
  }
  llvm::Type* vectorOf(Register value) {
    llvm::Type* element = llvmTypeOf(typeOf(value), function_.getContext());
    return kernel_.lanes == 1 ? element : vectorOf(element, kernel_.lanes);
  }
  llvm::Type* elementOf(const Access& access) {
    return llvmTypeOf(kernel_.buffers[access.buffer].dtype, function_.getContext());
  }

  /// A lane that the mask leaves out gets a place on the stack.
  llvm::Value* address(const Access& access, int64_t lane, llvm::Value* mask = nullptr) {
    llvm::Value* place =
        indices_.emitAddress(elementOf(access), buffers_[access.buffer], access.offset, lane);
    if (!mask)
      return place;
    if (!spare_)
      spare_ = stackSlot(builder_, builder_.getInt64Ty());
    return builder_.CreateSelect(builder_.CreateExtractElement(mask, lane), place, spare_);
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
    llvm::Value* one = splat(llvmConstantOf(typeOf(result), 1, function_.getContext()));
    set(result, builder_.CreateSelect(mask, one, llvm::Constant::getNullValue(one->getType())));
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

  llvm::Value* lanesWithin(const Index& index, Interval bounds) {
    const Index distance = index - bounds.low;
    if (kernel_.space.lanesOf(distance) == 1)
      return splat(isWithin(index, bounds));
    llvm::Value* distances = indexVector(distance);
    return builder_.CreateICmpULT(distances,
                                  llvm::ConstantInt::get(distances->getType(), bounds.size()));
  }

  /// Null if there are no guards.
  llvm::Value* lanesThatPass(const std::vector<Guard>& guards, int64_t lanes) {
    llvm::Value* mask = nullptr;
    for (const Guard& guard : guards) {
      llvm::Value* passes = resize(lanesWithin(guard.index, guard.bounds), lanes);
      mask = mask ? builder_.CreateAnd(mask, passes) : passes;
    }
    return mask;
  }

  llvm::Value* isWithin(const Index& index, Interval bounds) {
    return builder_.CreateICmpULT(indices_.emit(index - bounds.low),
                                  indices_.constant(bounds.size()));
  }

  llvm::Value* swapLanes(llvm::Value* value, llvm::Value* distance) {
    const auto flipped = llvm::cast<llvm::Constant>(distance)->getUniqueInteger().getSExtValue();
    llvm::SmallVector<int> mask;
    for (int64_t lane = 0; lane < kernel_.lanes; ++lane)
      mask.push_back(static_cast<int>(lane ^ flipped));
    return builder_.CreateShuffleVector(value, mask);
  }

  /// Which lanes of the result are 1, if it is known that all others are 0.
  llvm::Value* maskOf(const Compute& s) {
    llvm::Value* first = masks_[s.operands.front().number];
    llvm::Value* last = masks_[s.operands.back().number];
    if (s.opcode == Opcode::Less || s.opcode == Opcode::Equal)
      return arithmetic_.compare(s.opcode, typeOf(s.operands[0]), get(s.operands[0]),
                                 get(s.operands[1]));
    if (s.opcode == Opcode::Convert)
      return typeOf(s.result) == DType::Bool ? isNonZero(s.operands[0]) : first;
    const bool isLogic =
        s.opcode == Opcode::And || s.opcode == Opcode::Or || s.opcode == Opcode::Xor;
    return isLogic && first && last ? arithmetic_.compute(s.opcode, DType::Bool, {first, last})
                                    : nullptr;
  }

  llvm::Value* isNonZero(Register value) {
    return masks_[value.number] ? masks_[value.number] : arithmetic_.isNonZero(get(value));
  }

  llvm::Value* compute(const Compute& s) {
    const llvm::SmallVector<llvm::Value*> x = getAll(s.operands);
    switch (s.opcode) {
    case Opcode::Copy:
      return x[0];
    case Opcode::Convert:
      return arithmetic_.convert(x[0], typeOf(s.operands[0]), typeOf(s.result));
    case Opcode::Reinterpret:
      return builder_.CreateBitCast(x[0], vectorOf(s.result));
    case Opcode::Select:
      return builder_.CreateSelect(isNonZero(s.operands[0]), x[1], x[2]);
    case Opcode::SwapLanes:
      return swapLanes(x[0], x[1]);
    default:
      return arithmetic_.compute(s.opcode, typeOf(s.result), x);
    }
  }

  llvm::Function& function_;
  const Kernel& kernel_;
  llvm::Triple triple_;
  llvm::IRBuilder<>& builder_;
  ArithmeticEmitter arithmetic_;
  IndexEmitter indices_;
  std::vector<llvm::Value*> buffers_;
  // By register. An accumulator has a stack slot instead of a value, until LLVM promotes it.
  std::vector<llvm::Value*> values_;
  std::vector<llvm::AllocaInst*> slots_;
  std::vector<llvm::Value*> masks_;
  llvm::Value* spare_ = nullptr;
  std::optional<TileEmitter> tiles_;
};

} // namespace

void emitKernel(llvm::Function& function, const Kernel& kernel) {
  llvm::IRBuilder<> builder(llvm::BasicBlock::Create(function.getContext(), "entry", &function));
  const auto buffers =
      llvm::make_pointer_range(llvm::drop_begin(function.args(), kFirstBufferArgument));
  KernelEmitter(builder, kernel, readerOf(builder, function.getArg(2)),
                {buffers.begin(), buffers.end()})
      .emitBlocks(function.getArg(0), function.getArg(1));
}

void emitGpuKernel(llvm::IRBuilder<>& builder, const Kernel& kernel,
                   llvm::ArrayRef<llvm::Value*> sizes, std::vector<llvm::Value*> buffers) {
  KernelEmitter(
      builder, kernel, [&](size_t slot) { return sizes[slot]; }, std::move(buffers))
      .emitThread();
}

llvm::Value* emitStepCount(llvm::IRBuilder<>& builder, const Repeat& repeat, llvm::Value* sizes) {
  return IndexEmitter(builder, repeat.space, readerOf(builder, sizes)).emit(repeat.count);
}

llvm::Value* emitBlockCount(llvm::IRBuilder<>& builder, const Kernel& kernel, llvm::Value* sizes) {
  return IndexEmitter(builder, kernel.space, readerOf(builder, sizes)).emit(kernel.blockCount);
}

} // namespace nnc

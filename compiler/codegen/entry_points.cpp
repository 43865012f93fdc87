#include "codegen/entry_points.h"

#include "codegen/call_sizes.h"
#include "codegen/cpu_choice.h"
#include "codegen/function_builder.h"
#include "graph/access.h"
#include "support/error.h"

#include <nnc/abi.h>

namespace nnc {
namespace {

/// Callers owe us no more than the alignment of a float.
constexpr llvm::Align kCallerAlignment = llvm::Align::Of<float>();

/// What the entry points of one module share.
struct EntryContext {
  llvm::Module& module;
  const Signature& signature;
  const Machine& machine;
  bool poolSeesEveryCall;
  llvm::Function* cpuChoice;
};

void requireAddressable(const llvm::Module& module, int64_t bytes, std::string_view what) {
  if (const unsigned bits = sizeTypeOf(module)->getBitWidth(); !llvm::isIntN(bits, bytes))
    fail("{} would take {} bytes, too many for a {}-bit target", what, bytes, bits);
}

/// `threads` is a C int; anything below 1 counts as 1.
llvm::Value* workspaceNeeded(FunctionBuilder& b, const Routine& routine, llvm::Value* threads) {
  threads = b.CreateBinaryIntrinsic(llvm::Intrinsic::smax, threads, b.getInt32(1));
  llvm::Value* scratch =
      b.CreateMul(b.CreateZExt(threads, b.getInt64Ty()), b.getInt64(routine.scratchBytes()));
  llvm::Value* bytes = b.CreateAdd(scratch, b.getInt64(routine.fixedBytes()));
  // On a 32-bit target the sum must not wrap around to a size that a caller could bring.
  llvm::Value* most = b.getInt64(b.sizeType()->getBitMask());
  return b.CreateTrunc(b.CreateBinaryIntrinsic(llvm::Intrinsic::umin, bytes, most), b.sizeType());
}

/// Builds the `call` of an nnc_function. It starts with the checks that all of them make, and ends
/// with `finish`.
class CallBuilder : public FunctionBuilder {
public:
  CallBuilder(const EntryContext& context, const std::string& name, const Routine& routine)
      : CallBuilder(context, name, routine, llvm::PointerType::get(context.module.getContext(), 0),
                    sizeTypeOf(context.module)) {}

  llvm::Value* count() const { return argument(1); }
  llvm::Value* tensor(size_t index) { return CreateLoad(getPtrTy(), slot(tensors(), index)); }
  void failIf(llvm::Value* condition, int error) { returnIf(condition, getInt32(error)); }

  /// For a routine that takes no samples.
  void runOnce() {
    runOn(tensors(), std::vector<llvm::Value*>(2 + signature_.bounds.others.size(), getSize(1)));
  }

  void runOnSamples() {
    llvm::Value* given = hasSizes() ? tensor(routine_.argumentCount()) : nullptr;
    emitSizeCheck(*this, signature_, count(), given);
    const CallSizes sizes(*this, signature_.bounds, count(), given);
    const auto run = [&](llvm::Value* first, llvm::Value* samples) {
      copyState(StateCopy::In, first, samples);
      runChunk(sizes, first, samples);
    };
    // No chunk may change the state if a later one is going to fail.
    if (routine_.checksIndices && !routine_.states.empty())
      emitIf(*this, CreateICmpUGT(count(), getSize(routine_.batch())),
             [&] { forEachPiece(count(), routine_.batch(), run); });
    forEachPiece(count(), routine_.batch(), [&](llvm::Value* first, llvm::Value* samples) {
      run(first, samples);
      copyState(StateCopy::Out, first, samples);
    });
  }

  EntryPoint finish() {
    CreateRet(getInt32(NNC_OK));
    return {function(), routine_.fixedBytes(), routine_.scratchBytes()};
  }

private:
  CallBuilder(const EntryContext& context, const std::string& name, const Routine& routine,
              llvm::Type* pointer, llvm::Type* size)
      : FunctionBuilder(context.module, name + ".call", llvm::Type::getInt32Ty(size->getContext()),
                        {pointer, size, pointer, size, pointer}),
        signature_(context.signature), routine_(routine), body_(chooseBody(context, name)) {
    requireAddressable(context.module, routine.fixedBytes() + routine.scratchBytes(),
                       "the workspace");
    llvm::Value* tooSmall =
        CreateICmpULT(workspaceBytes(), workspaceNeeded(*this, routine, threadsOfPool()));
    failIf(CreateOr(tooSmall, CreateIsNull(workspace())), NNC_ERROR_WORKSPACE);
  }

  /// Emits a version of the routine for each CPU, and fails if this CPU can run none of them.
  llvm::FunctionCallee chooseBody(const EntryContext& context, const std::string& name) {
    const std::vector<Cpu>& cpus = context.machine.cpus;
    llvm::Value* choice = CreateCall(context.cpuChoice);
    failIf(CreateICmpEQ(choice, getInt32(cpus.size())), NNC_ERROR_CPU);
    llvm::FunctionCallee chosen;
    for (size_t i = 0; i < cpus.size(); ++i) {
      const EmitOptions options{context.machine.baselineCpu, cpus[i].name, cpus[i].featureString(),
                                context.poolSeesEveryCall};
      llvm::Function* body =
          emitProgram(context.module, cpus.size() > 1 ? name + "." + cpus[i].name : name,
                      routine_.versions.at(i), options);
      chosen = {body->getFunctionType(),
                i == 0 ? body
                       : CreateSelect(CreateICmpEQ(choice, getInt32(i)), body, chosen.getCallee())};
    }
    return chosen;
  }

  llvm::Value* tensors() const { return argument(0); }
  llvm::Value* workspace() const { return argument(2); }
  llvm::Value* workspaceBytes() const { return argument(3); }
  llvm::Value* pool() const { return argument(4); }

  llvm::Value* slot(llvm::Value* array, size_t index) {
    return CreateConstGEP1_64(getPtrTy(), array, index);
  }

  llvm::Value* threadsOfPool() {
    static_assert(offsetof(nnc_pool, threads) == 0);
    return CreateLoad(getInt32Ty(),
                      CreateSelect(CreateIsNull(pool()), onStack({getInt32(1)}), pool()));
  }

  bool hasSizes() const { return !signature_.bounds.others.empty(); }

  llvm::Value* inWorkspace(int64_t offset) {
    llvm::Value* padding =
        CreateAnd(CreateNeg(CreatePtrToInt(workspace(), sizeType())), loops::kAlignment - 1);
    return CreatePtrAdd(workspace(), CreateAdd(padding, getSize(offset)));
  }

  /// Covers `total` with pieces of at most `most`.
  void forEachPiece(llvm::Value* total, int64_t most,
                    llvm::function_ref<void(llvm::Value* first, llvm::Value* size)> emit) {
    llvm::BasicBlock* before = GetInsertBlock();
    llvm::BasicBlock* loop = addBlock("pieces");
    llvm::BasicBlock* after = addBlock("done");
    CreateCondBr(CreateIsNull(total), after, loop);
    SetInsertPoint(loop);
    llvm::PHINode* first = CreatePHI(sizeType(), 2, "first");
    llvm::Value* size =
        CreateBinaryIntrinsic(llvm::Intrinsic::umin, CreateSub(total, first), getSize(most));
    emit(first, size);
    llvm::Value* next = CreateAdd(first, size);
    first->addIncoming(getSize(0), before);
    first->addIncoming(next, GetInsertBlock());
    CreateCondBr(CreateICmpULT(next, total), loop, after);
    SetInsertPoint(after);
  }

  enum class StateCopy { In, Out };

  /// Between the caller's state, which goes sample by sample, and a run's tensors.
  void copyState(StateCopy direction, llvm::Value* first, llvm::Value* samples) {
    if (routine_.states.empty())
      return;
    llvm::Value* all = tensor(routine_.argumentCount() + (hasSizes() ? 1 : 0));
    const bool isOut = direction == StateCopy::Out;
    forEachPiece(samples, 1, [&](llvm::Value* sample, llvm::Value* /*one*/) {
      llvm::Value* own =
          CreatePtrAdd(all, CreateMul(CreateAdd(first, sample), getSize(signature_.stateBytes)));
      for (size_t i = 0; i < routine_.states.size(); ++i) {
        llvm::Value* bytes = getSize(routine_.states[i].bytes());
        llvm::Value* kept = CreatePtrAdd(own, getSize(routine_.states[i].offset));
        llvm::Value* inRun = CreatePtrAdd(
            inWorkspace(routine_.stateOffset(2 * i + (isOut ? 1 : 0))), CreateMul(sample, bytes));
        CreateMemCpy(isOut ? kept : inRun, {}, isOut ? inRun : kept, {}, bytes);
      }
    });
  }

  void runChunk(const CallSizes& sizes, llvm::Value* first, llvm::Value* samples) {
    std::vector<llvm::Value*> arguments(routine_.firstTensor);
    for (size_t i = 0; i < arguments.size(); ++i)
      arguments[i] = tensor(i);
    for (const TensorInfo& each : routine_.tensors) {
      requireAddressable(*function()->getParent(),
                         elementCount(dimsAtBounds(each.wholeShape(), signature_.bounds)) *
                             bytesOf(each.dtype),
                         each.name);
      llvm::Value* stride =
          CreateTrunc(sizes.valueOf(each.sampleStride() * bytesOf(each.dtype)), sizeType());
      arguments.push_back(CreatePtrAdd(tensor(arguments.size()), CreateMul(first, stride)));
    }
    for (size_t i = 0; i < 2 * routine_.states.size(); ++i)
      arguments.push_back(inWorkspace(routine_.stateOffset(i)));
    if (routine_.checksIndices)
      arguments.push_back(onStack({getInt32(0)}));
    runOn(onStack(arguments), joined<llvm::Value*>({samples, count()}, sizes.others()));
    if (routine_.checksIndices)
      failIf(CreateIsNotNull(CreateLoad(getInt32Ty(), arguments.back())), NNC_ERROR_INDEX);
  }

  void runOn(llvm::Value* arguments, llvm::ArrayRef<llvm::Value*> sizes) {
    CreateCall(body_, {arguments, onStack(sizes),
                       inWorkspace(routine_.stateOffset(2 * routine_.states.size())), pool()});
  }

  const Signature& signature_;
  const Routine& routine_;
  llvm::FunctionCallee body_;
};

EntryPoint emitPack(const EntryContext& context, const ModelPlan& plan) {
  CallBuilder b(context, "pack", *plan.pack);
  llvm::Value* packed = b.tensor(1);
  // Gaps between tensors would otherwise make equal weights differ.
  b.CreateMemSet(packed, b.getInt8(0), plan.packedBytes, kCallerAlignment);
  b.runOnce();
  b.CreateAlignedStore(b.getInt64(plan.fingerprint), packed, kCallerAlignment);
  return b.finish();
}

EntryPoint emitInfer(const EntryContext& context, const ModelPlan& plan) {
  CallBuilder b(context, "infer", *plan.infer);
  llvm::Value* packed = b.tensor(0);
  b.failIf(b.CreateIsNull(packed), NNC_ERROR_WEIGHTS);
  llvm::Value* fingerprint = b.CreateAlignedLoad(b.getInt64Ty(), packed, kCallerAlignment);
  b.failIf(b.CreateICmpNE(fingerprint, b.getInt64(plan.fingerprint)), NNC_ERROR_WEIGHTS);
  b.runOnSamples();
  return b.finish();
}

EntryPoint emitGradients(const EntryContext& context, const Routine& routine) {
  CallBuilder b(context, "gradients", routine);
  llvm::Value* tooMany = b.CreateICmpUGT(b.count(), b.getSize(routine.batch()));
  b.failIf(b.CreateOr(b.CreateIsNull(b.count()), tooMany), NNC_ERROR_COUNT);
  b.runOnSamples();
  return b.finish();
}

EntryPoint emitProbe(const EntryContext& context, const Routine& routine) {
  CallBuilder b(context, "probe", routine);
  b.runOnSamples();
  return b.finish();
}

EntryPoint emitUnbatched(const EntryContext& context, const std::string& name,
                         const Routine& routine) {
  CallBuilder b(context, name, routine);
  b.runOnce();
  return b.finish();
}

/// NAME_infer takes as separate parameters what `call` takes in an array.
void exportInfer(llvm::Module& module, const ModelPlan& plan, llvm::Function* call) {
  const size_t sizes = plan.signature.bounds.others.empty() ? 0 : 1;
  const size_t states = plan.signature.states.empty() ? 0 : 1;
  const size_t tensors = plan.infer->tensors.size();
  llvm::Type* pointer = llvm::PointerType::get(module.getContext(), 0);
  llvm::Type* size = sizeTypeOf(module);
  std::vector<llvm::Type*> parameters(1 + states, pointer);
  parameters.push_back(size);
  parameters.insert(parameters.end(), sizes + tensors, pointer);
  parameters.insert(parameters.end(), {pointer, size, pointer});

  FunctionBuilder b(module, plan.inferSymbol(), call->getReturnType(), parameters);
  size_t next = 0;
  const auto take = [&](size_t count) {
    std::vector<llvm::Value*> taken(count);
    std::ranges::generate(taken, [&] { return b.argument(next++); });
    return taken;
  };
  std::vector<llvm::Value*> pointers = take(1);
  const std::vector<llvm::Value*> state = take(states);
  const std::vector<llvm::Value*> count = take(1);
  const std::vector<llvm::Value*> last = joined(take(sizes), state);
  pointers = joined(joined(pointers, take(tensors)), last);
  b.CreateRet(b.CreateCall(call, joined(joined({b.onStack(pointers)}, count), take(3))));
  b.exportFunction();
}

void exportWorkspaceBytes(llvm::Module& module, const ModelPlan& plan) {
  FunctionBuilder b(module, plan.workspaceSymbol(), sizeTypeOf(module),
                    {llvm::Type::getInt32Ty(module.getContext())});
  b.CreateRet(workspaceNeeded(b, *plan.infer, b.argument(0)));
  b.exportFunction();
}

EntryPoints gpuEntryPoints(const ModelPlan& plan) {
  const auto entry = [](const Routine& routine) {
    return EntryPoint{.workspaceBytes = routine.fixedBytes(), .onGpu = &routine};
  };
  if (!plan.training)
    return {.infer = entry(*plan.infer)};
  const TrainingPlan& training = *plan.training;
  return {.infer = entry(*plan.infer),
          .gradients = entry(training.gradients),
          .gradientNorm = entry(training.gradientNorm),
          .sgd = entry(training.sgd),
          .adam = entry(training.adam),
          .saveStatistics = entry(*training.saveStatistics),
          .guard = entry(*training.guard)};
}

} // namespace

EntryPoints emitEntryPoints(llvm::Module& module, const ModelPlan& plan, const Machine& machine,
                            bool poolSeesEveryCall) {
  requireAddressable(module, plan.packedBytes, "the packed weights");
  const EntryContext context{module, plan.signature, machine, poolSeesEveryCall,
                             emitCpuChoice(module, machine.cpus)};
  EntryPoints entries;
  if (plan.usesGpu()) {
    entries = gpuEntryPoints(plan);
  } else if (plan.infer) {
    entries.infer = emitInfer(context, plan);
    exportInfer(module, plan, entries.infer.call);
    exportWorkspaceBytes(module, plan);
  }
  entries.shape = emitShapeFunction(module, plan.signature);
  if (plan.infer && !plan.signature.bounds.others.empty())
    exportOutputShapes(module, plan);
  if (plan.pack)
    entries.pack = emitPack(context, plan);
  if (const auto& training = plan.training; training && !plan.usesGpu()) {
    entries.gradients = emitGradients(context, training->gradients);
    entries.gradientNorm = emitUnbatched(context, "gradient_norm", training->gradientNorm);
    entries.sgd = emitUnbatched(context, "sgd", training->sgd);
    entries.adam = emitUnbatched(context, "adam", training->adam);
  }
  if (plan.training && plan.training->probe)
    entries.probe = emitProbe(context, *plan.training->probe);
  return entries;
}

} // namespace nnc

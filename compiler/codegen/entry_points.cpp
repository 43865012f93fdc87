#include "codegen/entry_points.h"

#include "codegen/cpu_choice.h"
#include "codegen/function_builder.h"
#include "support/error.h"

#include <nnc/abi.h>

namespace nnc {
namespace {

/// Callers owe us no more than the alignment of a float.
constexpr llvm::Align kCallerAlignment = llvm::Align::Of<float>();

/// What the entry points of one module share.
struct Surroundings {
  llvm::Module& module;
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
  CallBuilder(const Surroundings& around, const std::string& name, const Routine& routine)
      : CallBuilder(around, name, routine, llvm::PointerType::get(around.module.getContext(), 0),
                    sizeTypeOf(around.module)) {}

  llvm::Value* count() const { return argument(1); }
  llvm::Value* tensor(size_t index) { return CreateLoad(getPtrTy(), slot(tensors(), index)); }
  void failIf(llvm::Value* condition, int error) { returnIf(condition, getInt32(error)); }

  void run(llvm::Value* samples) { runOn(tensors(), samples); }

  /// Covers any count with runs of at most the routine's batch. The first tensor is the same for
  /// all samples; the others are `perSample`.
  void runInChunks(const std::vector<TensorInfo>& perSample) {
    llvm::Value* chunk = stackArray(getPtrTy(), 1 + perSample.size());
    CreateStore(tensor(0), chunk);

    llvm::BasicBlock* before = GetInsertBlock();
    llvm::BasicBlock* loop = addBlock("chunks");
    llvm::BasicBlock* after = addBlock("done");
    CreateCondBr(CreateIsNull(count()), after, loop);
    SetInsertPoint(loop);
    llvm::PHINode* first = CreatePHI(sizeType(), 2, "first");
    for (size_t i = 0; i < perSample.size(); ++i) {
      const int64_t bytes = perSample[i].sampleSize() * bytesOf(perSample[i].dtype);
      requireAddressable(*function()->getParent(), bytes * routine_.batch(), perSample[i].name);
      CreateStore(CreatePtrAdd(tensor(1 + i), CreateMul(first, getSize(bytes))),
                  slot(chunk, 1 + i));
    }
    llvm::Value* samples = CreateBinaryIntrinsic(llvm::Intrinsic::umin, CreateSub(count(), first),
                                                 getSize(routine_.batch()));
    runOn(chunk, samples);
    llvm::Value* next = CreateAdd(first, samples);
    first->addIncoming(getSize(0), before);
    first->addIncoming(next, loop);
    CreateCondBr(CreateICmpULT(next, count()), loop, after);
    SetInsertPoint(after);
  }

  EntryPoint finish() {
    CreateRet(getInt32(NNC_OK));
    return {function(), routine_.fixedBytes(), routine_.scratchBytes()};
  }

private:
  CallBuilder(const Surroundings& around, const std::string& name, const Routine& routine,
              llvm::Type* pointer, llvm::Type* size)
      : FunctionBuilder(around.module, name + ".call", llvm::Type::getInt32Ty(size->getContext()),
                        {pointer, size, pointer, size, pointer}),
        routine_(routine), body_(chooseBody(around, name)) {
    requireAddressable(around.module, routine.fixedBytes() + routine.scratchBytes(),
                       "the workspace");
    llvm::Value* tooSmall =
        CreateICmpULT(workspaceBytes(), workspaceNeeded(*this, routine, threadsOfPool()));
    failIf(CreateOr(tooSmall, CreateIsNull(workspace())), NNC_ERROR_WORKSPACE);
  }

  /// Emits a version of the routine for each CPU, and fails if this CPU can run none of them.
  llvm::FunctionCallee chooseBody(const Surroundings& around, const std::string& name) {
    const std::vector<Cpu>& cpus = around.machine.cpus;
    llvm::Value* choice = CreateCall(around.cpuChoice);
    failIf(CreateICmpEQ(choice, getInt32(cpus.size())), NNC_ERROR_CPU);
    llvm::FunctionCallee chosen;
    for (size_t i = 0; i < cpus.size(); ++i) {
      const EmitOptions options{around.machine.baselineCpu, cpus[i].name, cpus[i].featureString(),
                                around.poolSeesEveryCall};
      llvm::Function* body =
          emitProgram(around.module, cpus.size() > 1 ? name + "." + cpus[i].name : name,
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
    llvm::Value* one = stackArray(getInt32Ty(), 1);
    CreateStore(getInt32(1), one);
    return CreateLoad(getInt32Ty(), CreateSelect(CreateIsNull(pool()), one, pool()));
  }

  void runOn(llvm::Value* arguments, llvm::Value* samples) {
    llvm::Value* padding =
        CreateAnd(CreateNeg(CreatePtrToInt(workspace(), sizeType())), loops::kAlignment - 1);
    CreateCall(body_, {arguments, samples, CreatePtrAdd(workspace(), padding), pool()});
  }

  const Routine& routine_;
  llvm::FunctionCallee body_;
};

std::vector<TensorInfo> joined(std::vector<TensorInfo> first, const std::vector<TensorInfo>& rest) {
  first.insert(first.end(), rest.begin(), rest.end());
  return first;
}

EntryPoint emitPack(const Surroundings& around, const ModelPlan& plan) {
  CallBuilder b(around, "pack", *plan.pack);
  llvm::Value* packed = b.tensor(1);
  // Gaps between tensors would otherwise make equal weights differ.
  b.CreateMemSet(packed, b.getInt8(0), plan.packedBytes, kCallerAlignment);
  b.run(b.getSize(1));
  b.CreateAlignedStore(b.getInt64(plan.fingerprint), packed, kCallerAlignment);
  return b.finish();
}

EntryPoint emitInfer(const Surroundings& around, const ModelPlan& plan) {
  CallBuilder b(around, "infer", *plan.infer);
  llvm::Value* packed = b.tensor(0);
  b.failIf(b.CreateIsNull(packed), NNC_ERROR_WEIGHTS);
  llvm::Value* fingerprint = b.CreateAlignedLoad(b.getInt64Ty(), packed, kCallerAlignment);
  b.failIf(b.CreateICmpNE(fingerprint, b.getInt64(plan.fingerprint)), NNC_ERROR_WEIGHTS);
  b.runInChunks(joined(plan.signature.inputs, plan.signature.outputs));
  return b.finish();
}

EntryPoint emitGradients(const Surroundings& around, const Routine& routine) {
  CallBuilder b(around, "gradients", routine);
  llvm::Value* tooMany = b.CreateICmpUGT(b.count(), b.getSize(routine.batch()));
  b.failIf(b.CreateOr(b.CreateIsNull(b.count()), tooMany), NNC_ERROR_COUNT);
  b.run(b.count());
  return b.finish();
}

EntryPoint emitProbe(const Surroundings& around, const ModelPlan& plan) {
  CallBuilder b(around, "probe", *plan.training->probe);
  b.runInChunks(joined(plan.signature.inputsAndLabels(), plan.training->probes));
  return b.finish();
}

EntryPoint emitUnbatched(const Surroundings& around, const std::string& name,
                         const Routine& routine) {
  CallBuilder b(around, name, routine);
  b.run(b.getSize(1));
  return b.finish();
}

/// NAME_infer takes as separate parameters what `call` takes in an array.
void exportInfer(llvm::Module& module, const ModelPlan& plan, llvm::Function* call) {
  const size_t tensors = plan.signature.inputs.size() + plan.signature.outputs.size();
  llvm::Type* pointer = llvm::PointerType::get(module.getContext(), 0);
  llvm::Type* size = sizeTypeOf(module);
  std::vector<llvm::Type*> parameters = {pointer, size};
  parameters.insert(parameters.end(), tensors, pointer);
  parameters.insert(parameters.end(), {pointer, size, pointer});

  FunctionBuilder b(module, plan.inferSymbol(), call->getReturnType(), parameters);
  llvm::Value* array = b.stackArray(pointer, 1 + tensors);
  b.CreateStore(b.argument(0), array);
  for (size_t i = 0; i < tensors; ++i)
    b.CreateStore(b.argument(2 + i), b.CreateConstGEP1_64(pointer, array, 1 + i));
  const size_t rest = 2 + tensors;
  b.CreateRet(b.CreateCall(
      call, {array, b.argument(1), b.argument(rest), b.argument(rest + 1), b.argument(rest + 2)}));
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
    return EntryPoint{.workspaceBytes = routine.fixedBytes(), .onGpu = &routine.best()};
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
  const Surroundings around{module, machine, poolSeesEveryCall,
                            emitCpuChoice(module, machine.cpus)};
  EntryPoints entries;
  if (plan.usesGpu()) {
    entries = gpuEntryPoints(plan);
  } else if (plan.infer) {
    entries.infer = emitInfer(around, plan);
    exportInfer(module, plan, entries.infer.call);
    exportWorkspaceBytes(module, plan);
  }
  if (plan.pack)
    entries.pack = emitPack(around, plan);
  if (const auto& training = plan.training; training && !plan.usesGpu()) {
    entries.gradients = emitGradients(around, training->gradients);
    entries.gradientNorm = emitUnbatched(around, "gradient_norm", training->gradientNorm);
    entries.sgd = emitUnbatched(around, "sgd", training->sgd);
    entries.adam = emitUnbatched(around, "adam", training->adam);
  }
  if (plan.training && plan.training->probe)
    entries.probe = emitProbe(around, plan);
  return entries;
}

} // namespace nnc

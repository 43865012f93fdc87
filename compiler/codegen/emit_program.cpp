#include "codegen/emit_program.h"

#include "codegen/emit_arithmetic.h"
#include "codegen/emit_kernel.h"
#include "codegen/float_mode.h"
#include "codegen/function_builder.h"
#include "loops/threading.h"

namespace nnc {

const char* const kKernelPipeline =
    "function(mem2reg,instsimplify,early-cse,loop-mssa(licm),adce,simplifycfg)";

namespace {

using loops::Address;
using loops::Kernel;

/// LLVM's time grows faster than the size of a function, so a long program is cut into parts.
constexpr size_t kCallsInPart = 64;
/// Enough that a thread which is done early finds something to take from a slow one.
constexpr int64_t kTasksPerThread = 8;

std::vector<llvm::Value*> argumentsOf(llvm::Function& function) {
  const auto pointers = llvm::make_pointer_range(function.args());
  return {pointers.begin(), pointers.end()};
}

/// A kernel becomes three functions. The body computes a range of blocks; the task, which the pool
/// calls, gives it one task's range; and the launcher decides whether the pool is needed.
class ProgramEmitter {
public:
  ProgramEmitter(llvm::Module& module, std::string name, const loops::Program& program,
                 const EmitOptions& options)
      : module_(module), name_(std::move(name)), program_(program), options_(options),
        builder_(module.getContext()), pointer_(builder_.getPtrTy()), size_(sizeTypeOf(module)),
        poolType_(llvm::StructType::get(builder_.getInt32Ty(), pointer_, pointer_)) {}

  llvm::Function* emit() {
    for (const loops::Call& call : program_.calls)
      if (!launchers_.contains(call.kernel.get()))
        launchers_.emplace(call.kernel.get(),
                           emitLauncher(*call.kernel, *call.threading,
                                        name_ + ".k" + std::to_string(launchers_.size())));
    for (const auto& constant : program_.constants)
      constants_.push_back(emitConstant(*constant));
    std::vector<llvm::Function*> parts;
    for (llvm::ArrayRef rest = program_.calls; !rest.empty();) {
      const auto& repeat = rest.front().repeat;
      const llvm::ArrayRef calls =
          rest.take_front(repeat ? rest.size() : kCallsInPart)
              .take_while([&](const loops::Call& call) { return call.repeat == repeat; });
      parts.push_back(emitPart(calls));
      rest = rest.drop_front(calls.size());
    }

    llvm::Function* function = define(name_, programArguments());
    std::vector<llvm::Value*> arguments = argumentsOf(*function);
    arguments.push_back(enterFloatMode(builder_));
    for (llvm::Function* part : parts)
      builder_.CreateCall(part, arguments);
    leaveFloatMode(builder_, arguments.back());
    builder_.CreateRetVoid();
    return function;
  }

private:
  /// What a kernel is run on. A task gets it in memory, with the number of tasks after it.
  struct Frame {
    llvm::Value* sizes;
    llvm::Value* scratch;
    std::vector<llvm::Value*> buffers;

    static Frame of(llvm::ArrayRef<llvm::Value*> values) {
      return {values[0], values[1], values.drop_front(2).vec()};
    }
    std::vector<llvm::Value*> values() const { return joined({sizes, scratch}, buffers); }
  };

  enum PoolField { kThreads, kContext, kParallelFor };

  llvm::Function* declare(const std::string& name, const std::vector<llvm::Type*>& arguments) {
    auto* function =
        llvm::Function::Create(llvm::FunctionType::get(builder_.getVoidTy(), arguments, false),
                               llvm::Function::InternalLinkage, name, module_);
    function->addFnAttr(llvm::Attribute::NoUnwind);
    function->setUWTableKind(llvm::UWTableKind::Default);
    for (const auto& [attribute, value] : {std::pair{"target-cpu", options_.cpu},
                                           {"tune-cpu", options_.tuneCpu},
                                           {"target-features", options_.features}})
      if (!value.empty())
        function->addFnAttr(attribute, value);
    return function;
  }

  llvm::Function* define(const std::string& name, const std::vector<llvm::Type*>& arguments) {
    llvm::Function* function = declare(name, arguments);
    builder_.SetInsertPoint(llvm::BasicBlock::Create(module_.getContext(), "entry", function));
    return function;
  }

  std::vector<llvm::Type*> programArguments() const {
    return {pointer_, pointer_, pointer_, pointer_};
  }

  /// The function's last argument is the floating-point mode of the program's caller.
  llvm::Function* defineWithCallersMode(const std::string& name,
                                        std::vector<llvm::Type*> arguments) {
    arguments.push_back(builder_.getInt32Ty());
    return define(name, arguments);
  }

  llvm::Value* callersMode() const {
    return argumentsOf(*builder_.GetInsertBlock()->getParent()).back();
  }

  void callApplication(llvm::FunctionType* type, llvm::Value* function,
                       llvm::ArrayRef<llvm::Value*> arguments) {
    leaveFloatMode(builder_, callersMode());
    builder_.CreateCall(type, function, arguments);
    enterFloatMode(builder_);
  }

  /// The calls either all run once, or are the body of one loop.
  llvm::Function* emitPart(llvm::ArrayRef<loops::Call> calls) {
    llvm::Function* part = defineWithCallersMode(name_ + ".part", programArguments());
    const auto& repeat = calls.front().repeat;
    if (repeat) {
      emitLoop(builder_, size(0), emitStepCount(builder_, *repeat, part->getArg(1)),
               [&](llvm::Value* step) {
                 for (const loops::Call& call : calls)
                   emitCall(call, *part, step);
               });
      tellPool(*part);
    }
    for (const loops::Call& call : calls) {
      if (!repeat) {
        emitCall(call, *part, size(0));
        tellPool(*part);
      }
      if (program_.listener && call.milestone)
        tellListener(resolve({.number = *program_.listener}, *part), *call.milestone);
    }
    builder_.CreateRetVoid();
    return part;
  }

  void emitCall(const loops::Call& call, llvm::Function& part, llvm::Value* step) {
    std::vector<llvm::Value*> arguments{part.getArg(3), part.getArg(1),
                                        advance(part.getArg(2), size(program_.sharedBytes))};
    for (const Address& address : call.buffers)
      arguments.push_back(
          advance(resolve(address, part), builder_.CreateMul(step, size(address.stride))));
    arguments.push_back(callersMode());
    builder_.CreateCall(launchers_.at(call.kernel.get()), arguments);
  }

  /// Says that a call is done, or a whole loop of calls.
  void tellPool(llvm::Function& part) {
    if (options_.poolSeesEveryCall)
      emitIf(builder_, builder_.CreateIsNotNull(part.getArg(3)), [&] {
        llvm::Value* null = llvm::Constant::getNullValue(pointer_);
        callParallelFor(part.getArg(3), size(0), null, null);
      });
  }

  llvm::Value* size(int64_t value) const { return llvm::ConstantInt::get(size_, value); }

  llvm::Value* advance(llvm::Value* pointer, llvm::Value* bytes) {
    return builder_.CreatePtrAdd(pointer, bytes);
  }

  llvm::Value* resolve(const Address& address, llvm::Function& program) {
    llvm::Value* base = program.getArg(2);
    if (address.space == Address::Space::Constant)
      base = constants_[address.number];
    else if (address.space == Address::Space::Argument)
      base = builder_.CreateLoad(
          pointer_, builder_.CreateConstGEP1_64(pointer_, program.getArg(0), address.number));
    return advance(base, size(address.offset));
  }

  void tellListener(llvm::Value* listener, int64_t milestone) {
    emitIf(builder_, builder_.CreateIsNotNull(listener), [&] {
      llvm::Value* context = builder_.CreateLoad(pointer_, listener);
      llvm::Value* reached =
          builder_.CreateLoad(pointer_, builder_.CreateConstGEP1_64(pointer_, listener, 1));
      callApplication(llvm::FunctionType::get(builder_.getVoidTy(), {pointer_, size_}, false),
                      reached, {context, size(milestone)});
    });
  }

  llvm::Value* emitConstant(const Literal& constant) {
    const std::span bytes = constant.bytes();
    llvm::Constant* data = llvm::ConstantDataArray::getRaw(
        {reinterpret_cast<const char*>(bytes.data()), bytes.size()}, constant.size(),
        llvmTypeOf(constant.dtype(), module_.getContext()));
    return new llvm::GlobalVariable(module_, data->getType(), true,
                                    llvm::GlobalValue::PrivateLinkage, data, name_ + ".constant");
  }

  llvm::Function* emitBody(const Kernel& kernel, const std::string& name) {
    std::vector<llvm::Type*> arguments{size_, size_, pointer_};
    arguments.resize(arguments.size() + kernel.buffers.size(), pointer_);
    llvm::Function* body = declare(name, arguments);
    for (llvm::Argument& argument : body->args())
      if (argument.getType() == pointer_)
        argument.addAttr(llvm::Attribute::NoAlias);
    emitKernel(*body, kernel);
    return body;
  }

  void callBody(llvm::Function* body, const Kernel& kernel, const Frame& frame, llvm::Value* first,
                llvm::Value* end) {
    std::vector<llvm::Value*> arguments{first, end, frame.sizes};
    size_t nextBuffer = 0;
    int64_t scratchUsed = 0;
    for (const Kernel::Buffer& buffer : kernel.buffers) {
      arguments.push_back(buffer.scratchBytes == 0 ? frame.buffers[nextBuffer++]
                                                   : advance(frame.scratch, size(scratchUsed)));
      scratchUsed += buffer.scratchBytes;
    }
    builder_.CreateCall(body, arguments);
  }

  llvm::Value* min(llvm::Value* a, llvm::Value* b) {
    return builder_.CreateBinaryIntrinsic(llvm::Intrinsic::umin, a, b);
  }

  /// Tasks get equal runs of blocks. Each worker's scratch is `scratchStride` after the one before.
  llvm::Function* emitTask(llvm::Function* body, const Kernel& kernel, llvm::StructType* type,
                           int64_t scratchStride) {
    const llvm::IRBuilderBase::InsertPointGuard guard(builder_);
    llvm::Function* task =
        define(body->getName().str() + ".task", {pointer_, size_, builder_.getInt32Ty()});
    llvm::Value* workersMode = enterFloatMode(builder_);
    std::vector<llvm::Value*> fields(type->getNumElements());
    for (unsigned i = 0; i < fields.size(); ++i)
      fields[i] = builder_.CreateLoad(type->getElementType(i),
                                      builder_.CreateStructGEP(type, task->getArg(0), i));
    Frame frame = Frame::of(llvm::ArrayRef(fields).drop_back());
    frame.scratch =
        advance(frame.scratch, builder_.CreateMul(builder_.CreateZExt(task->getArg(2), size_),
                                                  size(scratchStride)));
    const auto wide = [&](llvm::Value* x) { return builder_.CreateZExt(x, builder_.getInt64Ty()); };
    llvm::Value* blocks = wide(emitBlockCount(builder_, kernel, frame.sizes));
    const auto firstBlockOf = [&](llvm::Value* number) {
      llvm::Value* scaled = builder_.CreateMul(wide(number), blocks);
      return builder_.CreateTrunc(builder_.CreateUDiv(scaled, wide(fields.back())), size_);
    };
    llvm::Value* first = firstBlockOf(task->getArg(1));
    callBody(body, kernel, frame, first,
             firstBlockOf(builder_.CreateAdd(task->getArg(1), size(1))));
    leaveFloatMode(builder_, workersMode);
    builder_.CreateRetVoid();
    return task;
  }

  llvm::Value* poolField(llvm::Value* pool, PoolField field) {
    return builder_.CreateLoad(poolType_->getElementType(field),
                               builder_.CreateStructGEP(poolType_, pool, field));
  }

  void callParallelFor(llvm::Value* pool, llvm::Value* tasks, llvm::Value* task,
                       llvm::Value* argument) {
    auto* type =
        llvm::FunctionType::get(builder_.getVoidTy(), {pointer_, size_, pointer_, pointer_}, false);
    llvm::Value* context = poolField(pool, kContext);
    callApplication(type, poolField(pool, kParallelFor), {context, tasks, task, argument});
  }

  /// Shares the kernel's blocks among the pool's threads, in equally many tasks for each.
  void emitParallelFor(llvm::Function* body, const Kernel& kernel, int64_t mostTasks,
                       llvm::Value* pool, const Frame& frame, int64_t scratchStride) {
    llvm::Value* threads = builder_.CreateZExt(poolField(pool, kThreads), size_);
    llvm::Value* tasks = min(emitBlockCount(builder_, kernel, frame.sizes), size(mostTasks));
    tasks = min(tasks, builder_.CreateMul(threads, size(kTasksPerThread)));
    tasks = builder_.CreateSub(tasks, builder_.CreateURem(tasks, min(tasks, threads)));

    const std::vector<llvm::Value*> fields = joined(frame.values(), {tasks});
    std::vector<llvm::Type*> types(fields.size());
    std::ranges::transform(fields, types.begin(), &llvm::Value::getType);
    auto* type = llvm::StructType::get(module_.getContext(), types);
    llvm::Value* memory = stackSlot(builder_, type);
    for (unsigned i = 0; i < fields.size(); ++i)
      builder_.CreateStore(fields[i], builder_.CreateStructGEP(type, memory, i));
    callParallelFor(pool, tasks, emitTask(body, kernel, type, scratchStride), memory);
  }

  void emitPhases(const loops::Threading& threading, llvm::Value* pool, Frame frame,
                  const std::string& name) {
    std::vector<llvm::Value*> shared;
    shared.reserve(threading.sharedStages.size());
    for (const int64_t bytes : threading.sharedStages)
      shared.push_back(std::exchange(frame.scratch, advance(frame.scratch, size(bytes))));
    frame.buffers = joined(shared, frame.buffers);
    for (size_t i = 0; i < threading.phases.size(); ++i) {
      const Kernel& phase = threading.phases[i];
      emitParallelFor(emitBody(phase, name + ".many" + std::to_string(i)), phase,
                      threading.schedule.nestsForMany[i].mostTasks, pool, frame,
                      program_.scratchBytes - threading.sharedBytesPerThread());
    }
  }

  /// Its arguments are the pool, the frame and the caller's floating-point mode.
  llvm::Function* emitLauncher(const Kernel& kernel, const loops::Threading& threading,
                               const std::string& name) {
    llvm::Function* body = emitBody(kernel, name);
    std::vector<llvm::Type*> types{pointer_, pointer_, pointer_};
    for (const Kernel::Buffer& buffer : kernel.buffers)
      if (buffer.scratchBytes == 0)
        types.push_back(pointer_);
    llvm::Function* launcher = defineWithCallersMode(name + ".launch", types);
    llvm::Value* pool = launcher->getArg(0);
    const Frame frame =
        Frame::of(llvm::ArrayRef<llvm::Value*>(argumentsOf(*launcher)).drop_front().drop_back());

    const auto fromThreads = [&](int64_t fewest, llvm::function_ref<void()> run) {
      emitIf(builder_, builder_.CreateIsNotNull(pool), [&] {
        emitIf(builder_,
               builder_.CreateICmpSGE(poolField(pool, kThreads), builder_.getInt32(fewest)), [&] {
                 run();
                 builder_.CreateRetVoid();
               });
      });
    };
    const Schedule& schedule = threading.schedule;
    if (!threading.phases.empty())
      fromThreads(schedule.manyThreads, [&] { emitPhases(threading, pool, frame, name); });
    if (schedule.mostTasks() > 1)
      fromThreads(2, [&] {
        emitParallelFor(body, kernel, schedule.mostTasks(), pool, frame, program_.scratchBytes);
      });
    callBody(body, kernel, frame, size(0), emitBlockCount(builder_, kernel, frame.sizes));
    builder_.CreateRetVoid();
    return launcher;
  }

  llvm::Module& module_;
  std::string name_;
  const loops::Program& program_;
  const EmitOptions& options_;
  llvm::IRBuilder<> builder_;
  llvm::Type* pointer_;
  llvm::Type* size_;
  llvm::StructType* poolType_;
  std::map<const Kernel*, llvm::Function*> launchers_;
  std::vector<llvm::Value*> constants_;
};

} // namespace

llvm::Function* emitProgram(llvm::Module& module, const std::string& name,
                            const loops::Program& program, const EmitOptions& options) {
  return ProgramEmitter(module, name, program, options).emit();
}

} // namespace nnc

#include "codegen/emit_program.h"

#include "codegen/emit_kernel.h"
#include "codegen/float_mode.h"
#include "codegen/function_builder.h"

namespace nnc {

const char* const kKernelPipeline =
    "function(mem2reg,instsimplify,early-cse,loop-mssa(licm),adce,simplifycfg)";

namespace {

using loops::Address;
using loops::Kernel;

/// LLVM's time grows faster than the size of a function, so a long program is cut into parts.
constexpr size_t kCallsInPart = 64;

std::vector<llvm::Value*> argumentsOf(llvm::Function& function) {
  const auto pointers = llvm::make_pointer_range(function.args());
  return {pointers.begin(), pointers.end()};
}

/// A kernel becomes three functions. The body computes a range of blocks; the task, which the pool
/// calls, gives it one thread's range; and the launcher decides whether the pool is needed.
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
        launchers_.emplace(
            call.kernel.get(),
            emitLauncher(*call.kernel, name_ + ".k" + std::to_string(launchers_.size())));
    for (const loops::Program::Constant& constant : program_.constants)
      constants_.push_back(emitConstant(constant));
    std::vector<llvm::Function*> parts;
    const llvm::ArrayRef calls = program_.calls;
    for (size_t first = 0; first < calls.size(); first += kCallsInPart)
      parts.push_back(emitPart(calls.drop_front(first).take_front(kCallsInPart)));

    llvm::Function* function = defineLikeProgram(name_);
    const std::vector<llvm::Value*> arguments = argumentsOf(*function);
    const auto restoreFloatMode = enterFloatMode(builder_);
    for (llvm::Function* part : parts)
      builder_.CreateCall(part, arguments);
    restoreFloatMode();
    builder_.CreateRetVoid();
    return function;
  }

private:
  /// A kernel's own arguments: the number of samples, the scratch, and the call's buffers.
  using Frame = std::vector<llvm::Value*>;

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

  llvm::Function* defineLikeProgram(const std::string& name) {
    return define(name, {pointer_, size_, pointer_, pointer_});
  }

  llvm::Function* emitPart(llvm::ArrayRef<loops::Call> calls) {
    llvm::Function* part = defineLikeProgram(name_ + ".part");
    llvm::Value* scratch = advance(part->getArg(2), size(program_.sharedBytes));
    for (const loops::Call& call : calls) {
      std::vector<llvm::Value*> arguments{part->getArg(3), part->getArg(1), scratch};
      for (const Address& address : call.buffers)
        arguments.push_back(resolve(address, *part));
      builder_.CreateCall(launchers_.at(call.kernel.get()), arguments);
      if (program_.listener && call.milestone)
        tellListener(resolve({.number = *program_.listener}, *part), *call.milestone);
    }
    builder_.CreateRetVoid();
    return part;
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
    llvm::Function* function = builder_.GetInsertBlock()->getParent();
    auto* tell = llvm::BasicBlock::Create(module_.getContext(), "tell", function);
    auto* next = llvm::BasicBlock::Create(module_.getContext(), "", function);
    builder_.CreateCondBr(builder_.CreateIsNull(listener), next, tell);
    builder_.SetInsertPoint(tell);
    llvm::Value* context = builder_.CreateLoad(pointer_, listener);
    llvm::Value* reached =
        builder_.CreateLoad(pointer_, builder_.CreateConstGEP1_64(pointer_, listener, 1));
    builder_.CreateCall(llvm::FunctionType::get(builder_.getVoidTy(), {pointer_, size_}, false),
                        reached, {context, size(milestone)});
    builder_.CreateBr(next);
    builder_.SetInsertPoint(next);
  }

  llvm::Value* emitConstant(const loops::Program::Constant& constant) {
    const auto convertedTo = [&](auto element) {
      std::vector<decltype(element)> elements;
      elements.reserve(constant.values->size());
      for (const double value : *constant.values)
        elements.push_back(static_cast<decltype(element)>(value));
      return llvm::ConstantDataArray::get(module_.getContext(), elements);
    };
    llvm::Constant* data = constant.dtype == DType::I32   ? convertedTo(int32_t{})
                           : constant.dtype == DType::F64 ? convertedTo(double{})
                                                          : convertedTo(float{});
    return new llvm::GlobalVariable(module_, data->getType(), true,
                                    llvm::GlobalValue::PrivateLinkage, data, name_ + ".constant");
  }

  llvm::Function* emitBody(const Kernel& kernel, const std::string& name) {
    std::vector<llvm::Type*> arguments{size_, size_, size_};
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
    std::vector<llvm::Value*> arguments{first, end, frame[0]};
    size_t nextBuffer = 2;
    int64_t scratchUsed = 0;
    for (const Kernel::Buffer& buffer : kernel.buffers) {
      arguments.push_back(buffer.scratchBytes == 0 ? frame[nextBuffer++]
                                                   : advance(frame[1], size(scratchUsed)));
      scratchUsed += buffer.scratchBytes;
    }
    builder_.CreateCall(body, arguments);
  }

  static int64_t blocksPerTask(const Kernel& kernel) {
    return kernel.blocksPerTask != 0 ? kernel.blocksPerTask
                                     : kernel.space.range(kernel.blockCount).high;
  }

  llvm::Function* emitTask(llvm::Function* body, const Kernel& kernel, llvm::StructType* type) {
    llvm::Function* task =
        define(body->getName().str() + ".task", {pointer_, size_, builder_.getInt32Ty()});
    const auto restoreFloatMode = enterFloatMode(builder_);
    Frame frame;
    for (unsigned i = 0; i < type->getNumElements(); ++i)
      frame.push_back(builder_.CreateLoad(type->getElementType(i),
                                          builder_.CreateStructGEP(type, task->getArg(0), i)));
    frame[1] = advance(frame[1], builder_.CreateMul(builder_.CreateZExt(task->getArg(2), size_),
                                                    size(program_.scratchBytes)));
    llvm::Value* blocks = size(blocksPerTask(kernel));
    llvm::Value* first = builder_.CreateMul(task->getArg(1), blocks);
    llvm::Value* count = emitBlockCount(builder_, kernel, frame[0]);
    callBody(body, kernel, frame, first,
             builder_.CreateBinaryIntrinsic(llvm::Intrinsic::smin,
                                            builder_.CreateAdd(first, blocks), count));
    restoreFloatMode();
    builder_.CreateRetVoid();
    return task;
  }

  llvm::Value* poolField(llvm::Value* pool, unsigned field) {
    return builder_.CreateLoad(poolType_->getElementType(field),
                               builder_.CreateStructGEP(poolType_, pool, field));
  }

  /// Leaves the builder where the pool has turned out to be of no use.
  void emitParallelFor(llvm::Function* task, llvm::Value* pool, llvm::Value* tasks,
                       llvm::StructType* type, const Frame& frame) {
    llvm::Function* launcher = builder_.GetInsertBlock()->getParent();
    llvm::Value* memory = builder_.CreateAlloca(type);
    auto* serial = llvm::BasicBlock::Create(module_.getContext(), "serial", launcher);
    const auto require = [&](llvm::Value* condition) {
      auto* next = llvm::BasicBlock::Create(module_.getContext(), "", launcher, serial);
      builder_.CreateCondBr(condition, next, serial);
      builder_.SetInsertPoint(next);
    };
    require(builder_.CreateIsNotNull(pool));
    if (!options_.poolSeesEveryCall)
      require(builder_.CreateICmpSGT(poolField(pool, 0), builder_.getInt32(1)));
    for (unsigned i = 0; i < frame.size(); ++i)
      builder_.CreateStore(frame[i], builder_.CreateStructGEP(type, memory, i));
    auto* parallelFor =
        llvm::FunctionType::get(builder_.getVoidTy(), {pointer_, size_, pointer_, pointer_}, false);
    llvm::Value* context = poolField(pool, 1);
    builder_.CreateCall(parallelFor, poolField(pool, 2), {context, tasks, task, memory});
    builder_.CreateRetVoid();
    builder_.SetInsertPoint(serial);
  }

  /// Its arguments are the pool and the frame.
  llvm::Function* emitLauncher(const Kernel& kernel, const std::string& name) {
    llvm::Function* body = emitBody(kernel, name);
    std::vector<llvm::Type*> types{size_, pointer_};
    for (const Kernel::Buffer& buffer : kernel.buffers)
      if (buffer.scratchBytes == 0)
        types.push_back(pointer_);
    auto* frameType = llvm::StructType::get(module_.getContext(), types);
    const bool usesPool = kernel.blocksPerTask != 0 || options_.poolSeesEveryCall;
    llvm::Function* task = usesPool ? emitTask(body, kernel, frameType) : nullptr;

    types.insert(types.begin(), pointer_);
    llvm::Function* launcher = define(name + ".launch", types);
    Frame frame = argumentsOf(*launcher);
    frame.erase(frame.begin());
    llvm::Value* blocks = emitBlockCount(builder_, kernel, frame[0]);
    if (usesPool) {
      const int64_t perTask = blocksPerTask(kernel);
      llvm::Value* roundedUp = builder_.CreateAdd(blocks, size(perTask - 1));
      emitParallelFor(task, launcher->getArg(0), builder_.CreateUDiv(roundedUp, size(perTask)),
                      frameType, frame);
    }
    callBody(body, kernel, frame, size(0), blocks);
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

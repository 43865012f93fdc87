#include "codegen/descriptor.h"

#include "codegen/function_builder.h"
#include "support/error.h"

#include <llvm/IR/Constants.h>
#include <llvm/IR/Module.h>
#include <nnc/abi.h>

namespace nnc {
namespace {

using llvm::Constant;

int32_t codeOf(Parameter::Init init) {
  switch (init) {
  case Parameter::Init::Constant:
    return NNC_INIT_CONSTANT;
  case Parameter::Init::Uniform:
    return NNC_INIT_UNIFORM;
  case Parameter::Init::Given:
    return NNC_INIT_GIVEN;
  case Parameter::Init::DataMean:
    return NNC_INIT_DATA_MEAN;
  case Parameter::Init::DataSpread:
    return NNC_INIT_DATA_SPREAD;
  case Parameter::Init::DataSamples:
    return NNC_INIT_DATA_SAMPLES;
  }
  unreachable("initialisation");
}

/// Spells the structs of nnc/abi.h as constants, field by field.
class DescriptorWriter {
public:
  DescriptorWriter(llvm::Module& module, const ModelPlan& plan, const EntryPoints& entries)
      : module_(module), context_(module.getContext()), plan_(plan), entries_(entries) {}

  void write() {
    const Signature& signature = plan_.signature;
    Constant* model = record<nnc_model>({
        int32(NNC_ABI_VERSION),
        describe(plan_.name),
        size(signature.inputs.size()),
        table(signature.inputs),
        size(signature.outputs.size()),
        table(signature.outputs),
        size(signature.parameters.size()),
        table(signature.parameters),
        size(signature.parametersSize),
        size(signature.unused.size()),
        table(signature.unused),
        size(plan_.packedBytes),
        plan_.weights.empty() ? null() : weights(),
        describe(entries_.pack),
        describe(entries_.infer),
        plan_.training ? addressOf(training()) : null(),
    });
    define(model, llvm::GlobalValue::ExternalLinkage, plan_.descriptorSymbol());
  }

private:
  Constant* weights() {
    llvm::GlobalVariable* weights =
        define(array(plan_.weights), llvm::GlobalValue::ExternalLinkage, plan_.weightsSymbol());
    weights->setAlignment(llvm::Align(loops::kAlignment));
    return weights;
  }

  Constant* training() {
    const Signature& signature = plan_.signature;
    return record<nnc_training>({
        size(plan_.training->gradients.batch()),
        size(signature.trainableSize),
        size(signature.labels.size()),
        table(signature.labels),
        describe(entries_.gradients),
        describe(entries_.gradientNorm),
        describe(entries_.sgd),
        describe(entries_.adam),
        describe(entries_.probe),
    });
  }

  Constant* describe(const EntryPoint& entry) {
    return record<nnc_function>({entry.call != nullptr ? entry.call : null(),
                                 size(entry.workspaceBytes), size(entry.scratchBytes)});
  }

  Constant* describe(const TensorInfo& tensor) {
    const Shape shape = tensor.sampleShape();
    return record<nnc_tensor>({describe(tensor.name),
                               shape.empty() ? null() : addressOf(array(shape)),
                               size(tensor.sampleSize()), int32(shape.size()),
                               int32(tensor.dtype == DType::I32 ? NNC_INT32 : NNC_FLOAT32)});
  }

  Constant* describe(const ParameterInfo& info) {
    const Parameter& parameter = info.parameter;
    // Without `pack` nothing could use the values, which would double the object's size.
    const bool hasValues = parameter.values && plan_.pack;
    return record<nnc_parameter>(
        {describe(info.tensor), size(info.offset),
         hasValues ? addressOf(array(*parameter.values)) : null(),
         llvm::ConstantFP::get(llvm::Type::getFloatTy(context_), parameter.scale),
         int32(codeOf(parameter.init)), int32(info.isStatistic ? 1 : 0)});
  }

  Constant* describe(const LabelInfo& label) {
    return record<nnc_label>({describe(label.tensor), int32(label.kind), int32(label.output)});
  }

  Constant* describe(const std::string& text) {
    return addressOf(llvm::ConstantDataArray::getString(context_, text));
  }

  template <typename Struct>
  Constant* record(std::initializer_list<Constant*> fields) {
    Constant* result = llvm::ConstantStruct::getAnon(fields);
    const llvm::DataLayout& layout = module_.getDataLayout();
    ensure(layout.getPointerSize() != sizeof(void*) ||
               layout.getTypeAllocSize(result->getType()) == sizeof(Struct),
           "the descriptor has the fields of nnc/abi.h");
    return result;
  }

  template <typename Item>
  Constant* table(const std::vector<Item>& items) {
    if (items.empty())
      return null();
    std::vector<Constant*> rows;
    rows.reserve(items.size());
    for (const Item& item : items)
      rows.push_back(describe(item));
    auto* type = llvm::ArrayType::get(rows.front()->getType(), rows.size());
    return addressOf(llvm::ConstantArray::get(type, rows));
  }

  /// As bytes, which LLVM writes out in one piece and not element by element.
  template <typename Element>
  Constant* array(const std::vector<Element>& elements) {
    const llvm::StringRef bytes(reinterpret_cast<const char*>(elements.data()),
                                elements.size() * sizeof(Element));
    return llvm::ConstantDataArray::getString(context_, bytes, /*AddNull=*/false);
  }

  Constant* addressOf(Constant* value) {
    llvm::GlobalVariable* global = define(value, llvm::GlobalValue::PrivateLinkage, "descriptor");
    global->setAlignment(llvm::Align::Of<int64_t>());
    return global;
  }

  llvm::GlobalVariable* define(Constant* value, llvm::GlobalValue::LinkageTypes linkage,
                               const std::string& name) {
    return new llvm::GlobalVariable(module_, value->getType(), /*isConstant=*/true, linkage, value,
                                    name);
  }

  Constant* int32(uint64_t value) {
    return llvm::ConstantInt::get(context_, llvm::APInt(32, value));
  }
  Constant* size(uint64_t value) { return llvm::ConstantInt::get(sizeTypeOf(module_), value); }
  Constant* null() { return llvm::ConstantPointerNull::get(llvm::PointerType::get(context_, 0)); }

  llvm::Module& module_;
  llvm::LLVMContext& context_;
  const ModelPlan& plan_;
  const EntryPoints& entries_;
};

} // namespace

void emitDescriptor(llvm::Module& module, const ModelPlan& plan, const EntryPoints& entries) {
  DescriptorWriter(module, plan, entries).write();
}

} // namespace nnc

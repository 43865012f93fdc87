#include "codegen/descriptor.h"

#include "codegen/constant_writer.h"
#include "codegen/gpu/launch_table.h"

#include <nnc/abi.h>

namespace nnc {
namespace {

class DescriptorWriter : ConstantWriter {
public:
  DescriptorWriter(llvm::Module& module, const ModelPlan& plan, const EntryPoints& entries,
                   const GpuCode& gpuCode)
      : ConstantWriter(module), plan_(plan), entries_(entries), gpuCode_(gpuCode) {}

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
        plan_.usesGpu() ? addressOf(gpu()) : null(),
        int32(plan_.device),
        size(signature.bounds.others.size()),
        table(signature.bounds.others),
        signature.needsOneRun ? size(signature.bounds.batch)
                              : Constant::getAllOnesValue(size(0)->getType()),
        entries_.shape,
        size(signature.stateBytes),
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
        size(signature.statisticsOffset),
        size(signature.statisticsSize),
        size(signature.labels.size()),
        table(signature.labels),
        describe(entries_.gradients),
        describe(entries_.gradientNorm),
        describe(entries_.sgd),
        describe(entries_.adam),
        describe(entries_.probe),
    });
  }

  Constant* gpu() {
    return record<nnc_gpu>({text(gpuCode_.text),
                            llvm::ConstantInt::get(context(), llvm::APInt(64, plan_.fingerprint)),
                            describe(entries_.saveStatistics), describe(entries_.guard)});
  }

  Constant* describe(const EntryPoint& entry) {
    return record<nnc_function>(
        {entry.call != nullptr ? entry.call : null(), size(entry.workspaceBytes),
         size(entry.scratchBytes),
         entry.onGpu != nullptr ? writeLaunchTable(*this, *entry.onGpu, plan_.signature, gpuCode_)
                                : null()});
  }

  Constant* describe(const TensorInfo& tensor) {
    const Dims dims = dimsAtBounds(tensor.sampleShape(), plan_.signature.bounds);
    return record<nnc_tensor>(
        {describe(tensor.name), dims.empty() ? null() : addressOf(array(dims)),
         size(elementCount(dims)), int32(dims.size()), int32(codeOf(tensor.dtype))});
  }

  Constant* describe(const Sizes::Size& bound) {
    return record<nnc_size>({describe(bound.name), size(bound.value)});
  }

  Constant* describe(const ParameterInfo& info) {
    const Parameter& parameter = info.parameter;
    // Without `pack` nothing could use the values, which would double the object's size.
    const bool hasValues = parameter.values && plan_.pack;
    return record<nnc_parameter>(
        {describe(info.tensor), size(info.offset),
         hasValues ? addressOf(array(*parameter.values)) : null(),
         llvm::ConstantFP::get(llvm::Type::getFloatTy(context()), parameter.scale),
         int32(codeOf(parameter.init)), int32(info.isStatistic ? 1 : 0)});
  }

  Constant* describe(const LabelInfo& label) {
    return record<nnc_label>({describe(label.tensor), int32(label.kind), int32(label.output)});
  }

  Constant* describe(const std::string& name) { return text(name); }

  template <typename Item>
  Constant* table(const std::vector<Item>& items) {
    std::vector<Constant*> rows;
    rows.reserve(items.size());
    for (const Item& item : items)
      rows.push_back(describe(item));
    return addressOfRows(rows);
  }

  const ModelPlan& plan_;
  const EntryPoints& entries_;
  const GpuCode& gpuCode_;
};

} // namespace

void emitDescriptor(llvm::Module& module, const ModelPlan& plan, const EntryPoints& entries,
                    const GpuCode& gpuCode) {
  DescriptorWriter(module, plan, entries, gpuCode).write();
}

} // namespace nnc

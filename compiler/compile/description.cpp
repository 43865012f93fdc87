#include "compile/description.h"

namespace nnc {

Description::Description(std::string name, Signature signature, const Sizes& sizes)
    : name_(std::move(name)), signature_(std::move(signature)) {
  for (const TensorInfo& input : signature_.inputs)
    inputs_.push_back(describe(input, sizes));
  for (const TensorInfo& output : signature_.outputs)
    outputs_.push_back(describe(output, sizes));
  for (const LabelInfo& label : signature_.labels)
    labels_.push_back(
        {describe(label.tensor, sizes), label.kind, static_cast<int32_t>(label.output)});
  for (const auto& [tensor, parameter, offset, isStatistic] : signature_.parameters)
    parameters_.push_back({describe(tensor, sizes), static_cast<size_t>(offset),
                           parameter.values ? parameter.values->data() : nullptr,
                           static_cast<float>(parameter.scale), codeOf(parameter.init),
                           isStatistic ? 1 : 0});
  for (const std::string& unused : signature_.unused)
    unused_.push_back(unused.c_str());
  model_ = {.version = NNC_ABI_VERSION,
            .name = name_.c_str(),
            .input_count = inputs_.size(),
            .inputs = inputs_.data(),
            .output_count = outputs_.size(),
            .outputs = outputs_.data(),
            .parameter_count = parameters_.size(),
            .parameters = parameters_.data(),
            .parameters_size = static_cast<size_t>(signature_.parametersSize),
            .unused_count = unused_.size(),
            .unused = unused_.data()};
}

nnc_tensor Description::describe(const TensorInfo& tensor, const Sizes& sizes) {
  const Dims& dims = shapes_.emplace_back(dimsAt(tensor.sampleShape(), sizes));
  return {tensor.name.c_str(), dims.data(), static_cast<size_t>(elementCount(dims)),
          static_cast<int32_t>(dims.size()), codeOf(tensor.dtype)};
}

} // namespace nnc

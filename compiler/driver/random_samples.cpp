#include "driver/random_samples.h"

#include "data/elements.h"
#include "runtime/random.h"
#include "runtime/tensors.h"

namespace nnc {

RandomSamples::RandomSamples(const nnc_model& model, size_t count, std::vector<size_t> sizes)
    : count_(count), sizes_(std::move(sizes)), inputCount_(model.input_count),
      outputCount_(model.output_count) {
  runtime::Random random(0);
  const auto add = [&](int32_t type, const nnc_shape& shape, const auto& draw) {
    void* elements = tensors_.emplace_back(shape.size * runtime::elementType(type).bytes).data();
    pointers_.push_back(elements);
    for (size_t i = 0; i < shape.size; ++i)
      data::storeElement(type, draw(), elements, i);
  };
  for (size_t i = 0; i < model.input_count; ++i) {
    const int32_t type = model.inputs[i].type;
    add(type, runtime::inputShape(model, i, count, sizes_.data()), [&] {
      return data::isFloat(type) ? random.uniform(-1, 1) : type == NNC_BOOL ? 1.0F : 0.0F;
    });
  }
  for (size_t i = 0; i < model.output_count; ++i)
    add(model.outputs[i].type, runtime::outputShape(model, i, count, sizes_.data()),
        [] { return 0; });
  for (size_t i = 0; model.training != nullptr && i < model.training->label_count; ++i) {
    const nnc_label& label = model.training->labels[i];
    const int64_t classes =
        label.kind == NNC_LABEL_CLASS ? model.outputs[label.output].shape[0] : 2;
    add(label.tensor.type, runtime::labelShape(model, i, count, sizes_.data()),
        [&] { return random.below(classes); });
  }
}

} // namespace nnc

#pragma once

#include "runtime/buffer.h"
#include "runtime/random.h"

#include <nnc/nnc.h>

#include <algorithm>
#include <span>
#include <vector>

namespace nnc {

/// Seeded random values for a model's inputs and labels, and room for its outputs.
class RandomSamples {
public:
  RandomSamples(const nnc_model& model, size_t count) : count_(count) {
    for (const nnc_tensor& input : std::span(model.inputs, model.input_count))
      inputs_.push_back(fill<float>(input, [&] { return random_.uniform(-1, 1); }));
    for (const nnc_tensor& output : std::span(model.outputs, model.output_count))
      outputs_.push_back(fill<float>(output, [] { return 0; }));
    if (model.training != nullptr)
      for (const nnc_label& label : std::span(model.training->labels, model.training->label_count))
        labels_.push_back(drawLabel(label, model.outputs[label.output]));
  }

  nnc_batch batch() const { return {count_, inputs_.data(), labels_.data()}; }
  float* const* outputs() const { return outputs_.data(); }

private:
  const void* drawLabel(const nnc_label& label, const nnc_tensor& output) {
    if (label.kind == NNC_LABEL_CLASS)
      return fill<int32_t>(label.tensor, [&] { return random_.below(output.shape[0]); });
    return fill<float>(label.tensor, [&] { return random_.below(2); });
  }

  template <typename Element, typename Draw>
  Element* fill(const nnc_tensor& tensor, Draw draw) {
    const size_t size = tensor.size * count_;
    auto* elements = static_cast<Element*>(buffers_.emplace_back(size * sizeof(Element)).data());
    std::generate_n(elements, size, [&] { return static_cast<Element>(draw()); });
    return elements;
  }

  size_t count_;
  runtime::Random random_{0};
  std::vector<runtime::Buffer> buffers_;
  std::vector<const float*> inputs_;
  std::vector<const void*> labels_;
  std::vector<float*> outputs_;
};

} // namespace nnc

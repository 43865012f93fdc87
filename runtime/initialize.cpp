#include "runtime/initialize.h"

#include "runtime/random.h"
#include "runtime/weights_file.h"

#include <algorithm>
#include <cmath>

namespace nnc::runtime {

void initialize(const nnc_parameter& parameter, uint64_t seed, float* block) {
  const std::span values(block + parameter.offset, parameter.tensor.size);
  switch (parameter.init) {
  case NNC_INIT_CONSTANT:
    std::ranges::fill(values, parameter.scale);
    break;
  case NNC_INIT_UNIFORM: {
    Random random = Random(seed).split(parameter.tensor.name);
    for (float& value : values)
      value = random.uniform(-parameter.scale, parameter.scale);
    break;
  }
  case NNC_INIT_GIVEN:
    if (parameter.values != nullptr) // Otherwise they were left out of the object.
      std::copy_n(parameter.values, values.size(), values.begin());
    break;
  default:
    std::ranges::fill(values, parameter.init == NNC_INIT_DATA_SPREAD ? 1.0F : 0.0F);
  }
}

Buffer initialParameters(const nnc_model& model, uint64_t seed) {
  Buffer block = Buffer::ofFloats(model.parameters_size);
  for (nnc_parameter parameter : parametersOf(model)) {
    if (parameter.values != nullptr)
      parameter.init = NNC_INIT_GIVEN;
    initialize(parameter, seed, block.floats());
  }
  return block;
}

Buffer randomParameters(const nnc_model& model, uint64_t seed) {
  // PyTorch's bound is 1 / sqrt(fan-in); with this gain, a layer and its ReLU keep the variance.
  const float gain = std::sqrt(6.0F);
  Buffer block = Buffer::ofFloats(model.parameters_size);
  for (nnc_parameter parameter : parametersOf(model)) {
    if (parameter.init == NNC_INIT_UNIFORM && parameter.tensor.rank > 1)
      parameter.scale *= gain;
    initialize(parameter, seed, block.floats());
  }
  return block;
}

} // namespace nnc::runtime

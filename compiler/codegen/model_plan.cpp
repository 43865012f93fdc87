#include "codegen/model_plan.h"

#include "loops/kernel.h"

#include <nnc/abi.h>

#include <map>

namespace nnc {

Shape TensorInfo::wholeShape() const {
  Shape whole = shape;
  if (isRepeated)
    whole.insert(whole.begin(), kBatch);
  return whole;
}

std::optional<size_t> TensorInfo::batchAxis() const {
  const Shape whole = wholeShape();
  for (size_t axis = 0; axis < whole.size(); ++axis)
    if (whole[axis].dependsOn(kBatchName) && exactQuotient(whole[axis], kBatch))
      return axis;
  return std::nullopt;
}

Extent TensorInfo::sampleStride() const {
  const std::optional<size_t> axis = batchAxis();
  if (!axis)
    return 0;
  const Shape whole = wholeShape();
  return *exactQuotient(productOf({whole.begin() + static_cast<ptrdiff_t>(*axis), whole.end()}),
                        kBatch);
}

Shape TensorInfo::sampleShape() const {
  Shape sample = wholeShape();
  if (const std::optional<size_t> axis = batchAxis()) {
    if (sample[*axis] == kBatch)
      sample.erase(sample.begin() + static_cast<ptrdiff_t>(*axis));
    else
      sample[*axis] = *exactQuotient(sample[*axis], kBatch);
  }
  return sample;
}

int32_t codeOf(DType dtype) {
  using enum DType;
  static const std::map<DType, int32_t> kCodes = {
      {F32, NNC_FLOAT32}, {F64, NNC_FLOAT64}, {F16, NNC_FLOAT16}, {BF16, NNC_BFLOAT16},
      {I8, NNC_INT8},     {I16, NNC_INT16},   {I32, NNC_INT32},   {I64, NNC_INT64},
      {U8, NNC_UINT8},    {U16, NNC_UINT16},  {U32, NNC_UINT32},  {U64, NNC_UINT64},
      {Bool, NNC_BOOL}};
  return kCodes.at(dtype);
}

int32_t codeOf(Parameter::Init init) {
  using enum Parameter::Init;
  static const std::map<Parameter::Init, int32_t> kCodes = {{Constant, NNC_INIT_CONSTANT},
                                                            {Uniform, NNC_INIT_UNIFORM},
                                                            {Given, NNC_INIT_GIVEN},
                                                            {DataMean, NNC_INIT_DATA_MEAN},
                                                            {DataSpread, NNC_INIT_DATA_SPREAD},
                                                            {DataSamples, NNC_INIT_DATA_SAMPLES}};
  return kCodes.at(init);
}

int64_t Routine::stateOffset(size_t number) const {
  int64_t offset = 0;
  for (size_t i = 0; i < number; ++i)
    offset += roundUp(batch() * states[i / 2].bytes(), loops::kAlignment);
  return offset;
}

std::vector<TensorInfo> Signature::tensors() const {
  std::vector<TensorInfo> all = inputs;
  all.insert(all.end(), outputs.begin(), outputs.end());
  for (const LabelInfo& label : labels)
    all.push_back(label.tensor);
  return all;
}

bool ModelPlan::usesDots() const {
  const auto hasDots = [](const loops::Call& call) { return call.kernel->hasDots; };
  for (const auto& [label, routine] : routines())
    for (const loops::Program& program : routine->versions)
      if (!program.isForGpu && std::ranges::any_of(program.calls, hasDots))
        return true;
  return false;
}

std::vector<std::pair<std::string, const Routine*>> ModelPlan::routines() const {
  std::vector<std::pair<std::string, const Routine*>> present;
  const auto addIfPresent = [&](const char* name, const std::optional<Routine>& routine) {
    if (routine)
      present.emplace_back(name, &*routine);
  };
  addIfPresent("infer", infer);
  addIfPresent("pack", pack);
  if (training) {
    present.insert(present.end(), {{"gradients", &training->gradients},
                                   {"gradient_norm", &training->gradientNorm},
                                   {"sgd", &training->sgd},
                                   {"adam", &training->adam}});
    addIfPresent("probe", training->probe);
    addIfPresent("save_statistics", training->saveStatistics);
    addIfPresent("guard", training->guard);
  }
  return present;
}

} // namespace nnc

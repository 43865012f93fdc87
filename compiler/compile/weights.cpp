#include "compile/weights.h"

#include "compile/compilation.h"
#include "runtime/executor.h"
#include "runtime/initialize.h"
#include "support/error.h"

#include <nnc/nnc.hpp>

#include <algorithm>

namespace nnc {
namespace {

/// Code reaches its data through 32-bit offsets, which must span the rest of a program too.
constexpr int64_t kMaxEmbeddedBytes = int64_t{2'000} * 1'000'000;

JitModel loadPacker(ModelPlan plan) {
  plan.infer.reset();
  plan.training.reset();
  return loadIntoJit(std::move(plan), Machine::host());
}

void startTrainingFrom(const float* block, Signature& signature) {
  for (ParameterInfo& info : signature.parameters) {
    const float* first = block + info.offset;
    info.parameter.values =
        std::make_shared<std::vector<float>>(first, first + info.tensor.sampleSize());
  }
}

} // namespace

bool carriesWeights(const Signature& signature) {
  return std::ranges::all_of(signature.parameters, [](const ParameterInfo& info) {
    return info.parameter.init == Parameter::Init::Given;
  });
}

runtime::Parameters loadParameters(const nnc_model& model, const std::optional<std::string>& file) {
  if (file)
    return runtime::readParameters(model, *file);
  return {runtime::initialParameters(model, /*seed=*/0), {}};
}

void embedWeights(ModelPlan& plan, const std::optional<std::string>& file, int threads) {
  const int64_t bytes =
      plan.packedBytes + (plan.training ? plan.signature.parametersSize * bytesOf(DType::F32) : 0);
  if (bytes > kMaxEmbeddedBytes)
    fail("the weights take {} bytes, and an object can embed {}; try -Os, or load them at run time",
         bytes, kMaxEmbeddedBytes);

  const JitModel packer = loadPacker(plan);
  runtime::Parameters parameters = loadParameters(*packer.descriptor(), file);
  const Pool pool(threads);
  const runtime::Buffer packed =
      runtime::pack(*packer.descriptor(), parameters.block.floats(), pool.get());
  if (plan.training)
    startTrainingFrom(parameters.block.floats(), plan.signature);
  else
    plan.pack.reset();
  parameters.block = {};
  const auto* first = static_cast<const char*>(packed.data());
  plan.weights.assign(first, first + plan.packedBytes);
}

void leaveOutWeights(ModelPlan& plan) {
  for (ParameterInfo& info : plan.signature.parameters)
    info.parameter.values = nullptr;
}

} // namespace nnc

#include "quantizer/simulator.h"

#include "compile/compilation.h"
#include "compile/signature.h"
#include "compile/trained_model.h"
#include "graph/build.h"
#include "graph/rewrite.h"
#include "graph/sizes.h"

#include <algorithm>

namespace nnc {
namespace {

/// The elements of a site's parameter.
enum Setting { kScale, kZeroPoint, kIsOn, kFirstMean };

/// No model's parameter has a name like it.
std::string settingsName(size_t site) {
  return fmt::format("\tsite {}", site);
}

SiteEncoding switchedEncoding(Graph& graph, size_t site, int64_t channels) {
  const Value settings = param(graph, settingsName(site), {kFirstMean + channels}, {});
  const auto setting = [&](Setting which) { return reshape(slice(settings, 0, which, 1), {}); };
  return {setting(kScale), cast(setting(kZeroPoint), DType::U8),
          slice(settings, 0, kFirstMean, channels), setting(kIsOn)};
}

/// Its outputs are the model's probes, at the sizes of the data.
Graph simulation(const Graph& model, std::span<const Site> sites, const Sizes& sizes) {
  const Graph switched = quantizeSites(model, sites, [&](Graph& graph, size_t site) {
    return switchedEncoding(graph, site, channelCount(sites[site]));
  });
  Graph graph = pruned(switched, switched.resultsOf(Result::Role::Probe));
  for (size_t i = 0; Result & result : graph.results)
    result = {.name = fmt::format("\tprobe {}", i++),
              .value = copyOf(cast(result.value, DType::F32))};
  Extent::Replacements numbers{{std::string(kBatchName), sizes.batch}};
  for (const auto& [size, value] : sizes.others)
    numbers[size] = value;
  return substituteSizes(graph, numbers);
}

JitModel compile(const Graph& graph, const Pool& pool, std::vector<std::vector<float>>& results) {
  for (const Result& result : graph.results)
    results.emplace_back(elementCount(fixed(result.value->shape)));
  // Weights are packed for each trial, which must not wait for Winograd's transforms.
  return compileToJit(
      graph,
      {.name = "simulation", .optimization = Optimization::Size, .threads = pool.get()->threads});
}

} // namespace

Simulator::Simulator(const Graph& model, std::span<const Site> sites, const CalibrationData& data)
    : pool_(data.threads), jit_(compile(simulation(model, sites, data.sizes), pool_, results_)),
      parameters_(runtime::Buffer::ofFloats(jit_.descriptor()->parameters_size)) {
  const Signature whole = signatureOf(model);
  const runtime::Parameters loaded = loadModelParameters(model.name, whole, data.weightsFile);
  for (const ParameterInfo& info : whole.parameters) {
    const std::span<float> values = parameterNamed(info.tensor.name);
    std::copy_n(loaded.block.floats() + info.offset, values.size(), values.begin());
  }
}

/// Empty if no probe needs it.
std::span<float> Simulator::parameterNamed(const std::string& name) {
  for (const nnc_parameter& parameter : runtime::parametersOf(*jit_.descriptor()))
    if (parameter.tensor.name == name)
      return {parameters_.floats() + parameter.offset, parameter.tensor.size};
  return {};
}

void Simulator::quantize(const Statistics& statistics) {
  for (size_t site = 0; site < statistics.size(); ++site) {
    const std::span<float> settings = parameterNamed(settingsName(site));
    if (settings.empty())
      continue;
    const auto& [range, means] = statistics[site];
    const bool isOn = statistics[site].isQuantized();
    std::ranges::copy(means, settings.begin() + kFirstMean);
    settings[kScale] = isOn ? range.scale() : 1;
    settings[kZeroPoint] = isOn ? range.zeroPoint() : 0;
    settings[kIsOn] = isOn ? 1 : 0;
  }
  session_.reset();
  packed_ = {};
  packed_ = runtime::pack(*jit_.descriptor(), parameters_.floats(), pool_.get());
  session_.emplace(*jit_.descriptor(), packed_.data(), pool_.get());
}

const std::vector<std::vector<float>>& Simulator::run(const CalibrationData::Sample& sample) {
  std::vector<void*> outputs(results_.size());
  std::ranges::transform(results_, outputs.begin(), [](std::vector<float>& x) { return x.data(); });
  session_->infer({.count = 1, .inputs = sample.data(), .outputs = outputs.data()});
  return results_;
}

} // namespace nnc

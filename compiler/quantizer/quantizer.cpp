#include "quantizer/quantizer.h"

#include "graph/access.h"
#include "graph/build.h"
#include "graph/post_order.h"
#include "graph/rewrite.h"
#include "passes/analysis.h"
#include "passes/fold_scales.h"
#include "passes/specialize.h"
#include "quantizer/meters.h"
#include "quantizer/outliers.h"
#include "quantizer/simulator.h"
#include "support/error.h"

#include <algorithm>
#include <numeric>
#include <set>

namespace nnc {
namespace {

using Role = Result::Role;
using Tensors = std::vector<std::vector<float>>;

/// Each site is tried alone, on as many samples as take about so many multiplications.
constexpr double kMultiplicationsPerTrial = 1e10;
constexpr size_t kFewestSamplesPerTrial = 2;

/// The outputs and losses as in inference, with batch norm folded. All parameters stay, since a
/// weights file holds them.
Graph inInference(const Graph& model) {
  std::vector<Result> results = joined(model.resultsOf(Role::Output), model.resultsOf(Role::Loss));
  for (const Value parameter : model.nodesOf(Op::Param))
    results.push_back({Role::Layer, parameter->name, parameter});
  Graph all = pruned(model, results);
  for (Result& result : all.results)
    result.role = Role::Output;
  Graph graph = forInference(all);
  for (size_t i = 0; i < results.size(); ++i)
    graph.results[i].role = results[i].role;
  return foldScales(graph, {});
}

/// An output if it holds floats, and else those that its last layers, such as an argmax, read.
std::vector<Value> floatsBehind(Value output, const std::vector<bool>& isInvariant) {
  std::vector<Value> floats;
  std::set<size_t> seen;
  for (std::vector<Value> pending{output}; !pending.empty();) {
    const Value last = pending.back();
    pending.pop_back();
    if (isInvariant[last->id] || !seen.insert(last->id).second)
      continue;
    if (isFloat(last->dtype)) {
      floats.push_back(last);
      continue;
    }
    const auto isInLayer = [&](Value node) { return node->origin == last->origin; };
    for (const Value node : postOrder({last}, isInLayer))
      std::ranges::remove_copy_if(node->operands, std::back_inserter(pending), isInLayer);
  }
  return floats;
}

/// Whether each element is one of the operand's.
bool selectsElements(Value node) {
  return node->op == Op::Reshape || (node->op == Op::View && node->fill == 0) ||
         (node->op == Op::Reduce && node->combiner == Op::Max);
}

class Calibrator {
public:
  Calibrator(const Graph& model, const CalibrationData& data)
      : model_(inInference(model)), sites_(findSites(model_)), data_(data) {
    const std::vector<bool> isInvariant = findInvariants(model_);
    for (const Result& output : model_.resultsOf(Role::Output))
      for (const Value tensor : floatsBehind(output.value, isInvariant))
        watched_.push_back({Role::Output, output.name, tensor});
  }

  Calibration run() {
    Calibration result;
    const Statistics measured =
        sites_.quantizable.empty() ? Statistics() : measure(result.outliers);
    result.statistics = measured;
    if (!measured.empty())
      result.deviations = dropUntilAccurate(result.statistics);
    result.layers = verdicts(measured, result.statistics);
    return result;
  }

private:
  /// Finds the statistics and the references, on the samples that are not outliers.
  Statistics measure(std::vector<size_t>& outliers) {
    for (const Result& watched : watched_)
      model_.results.push_back({.role = Role::Probe, .value = watched.value});
    for (const Site& site : sites_.quantizable)
      for (const Value probe : {site.tensor, channelMeans(site)})
        model_.results.push_back({.role = Role::Probe, .value = probe});
    simulator_.emplace(model_, sites_.quantizable, data_);
    simulator_->quantize(Statistics(sites_.quantizable.size()));

    samples_ = data_.samples;
    outliers = findOutliers(runInFloats());
    if (!outliers.empty()) {
      std::for_each(outliers.rbegin(), outliers.rend(), [&](size_t sample) {
        samples_.erase(samples_.begin() + static_cast<int64_t>(sample));
      });
      runInFloats();
    }
    Statistics all;
    for (size_t site = 0; site < meters_.size(); ++site) {
      const std::optional<size_t> source = siteSelectedFrom(site);
      const auto& [histogram, means] = meters_[site];
      all.push_back({source ? all[*source].range : histogram.bestRange(), means.means()});
    }
    return all;
  }

  Magnitudes runInFloats() {
    meters_.assign(sites_.quantizable.size(), {});
    references_.clear();
    Magnitudes magnitudes;
    for (const CalibrationData::Sample& sample : samples_) {
      const Tensors& tensors = simulator_->run(sample);
      references_.emplace_back(tensors.begin(), tensors.begin() + std::ssize(watched_));
      std::vector<float>& largest = magnitudes.emplace_back();
      for (size_t probe = watched_.size(); auto& [histogram, means] : meters_) {
        largest.push_back(histogram.add(tensors[probe++]));
        means.add(tensors[probe++]);
      }
    }
    return magnitudes;
  }

  /// A max pool or slice of another site's tensor takes its range, and so is not rounded twice.
  std::optional<size_t> siteSelectedFrom(size_t site) const {
    const std::vector<Site>& sites = sites_.quantizable;
    for (Value x = sites[site].tensor; selectsElements(x); x = x->operands[0])
      if (const auto source = std::ranges::find(sites, x->operands[0], &Site::tensor);
          source != sites.end() && source->isShared)
        return source - sites.begin();
    return std::nullopt;
  }

  /// On about `count` samples, evenly spaced.
  std::vector<Deviation> deviationsWith(const Statistics& statistics, size_t count) {
    simulator_->quantize(statistics);
    std::vector<DeviationMeter> meters(watched_.size());
    for (size_t i = 0; i < count; ++i) {
      const size_t sample = i * samples_.size() / count;
      const Tensors& tensors = simulator_->run(samples_[sample]);
      for (size_t tensor = 0; tensor < meters.size(); ++tensor)
        meters[tensor].add(tensors[tensor], references_[sample][tensor]);
    }
    std::vector<Deviation> deviations;
    for (size_t i = 0; i < meters.size(); ++i) {
      const auto& [role, name, tensor] = watched_[i];
      if (meters[i].isEmpty() && count == samples_.size())
        fail("the output '{}' is NaN or infinite for all of the calibration data", name);
      const Dims shape = dimsAt(tensor->shape, data_.sizes);
      const bool isScores = shape.size() == 2 && shape[0] == 1 && shape[1] > 1;
      deviations.push_back(
          {name, meters[i].error(), isScores ? std::optional(meters[i].keptTop()) : std::nullopt});
    }
    return deviations;
  }

  static double worstOf(const std::vector<Deviation>& deviations) {
    return deviations.empty() ? 0 : std::ranges::max(deviations, {}, &Deviation::error).error;
  }

  double multiplicationsOf(const WeightedProduct& product) const {
    return static_cast<double>(elementCount(dimsAt(product.node->domain(), data_.sizes)));
  }

  /// What each site does by itself, as a squared error. Those of several sites about add up.
  std::vector<double> harmOfEach(const Statistics& statistics, double multiplications) {
    const auto affordable = static_cast<size_t>(kMultiplicationsPerTrial / multiplications);
    const size_t count = std::min(std::max(affordable, kFewestSamplesPerTrial), samples_.size());
    std::vector<double> harms;
    for (size_t site = 0; site < statistics.size(); ++site) {
      Statistics alone(statistics.size());
      alone[site] = statistics[site];
      const double error = worstOf(deviationsWith(alone, count));
      harms.push_back(error * error);
    }
    return harms;
  }

  /// Leaves in float32 the sites that do the most harm for the work that they save.
  std::vector<Deviation> dropUntilAccurate(Statistics& statistics) {
    std::vector<Deviation> deviations = deviationsWith(statistics, samples_.size());
    if (worstOf(deviations) <= kMostDeviation)
      return deviations;
    std::vector<double> work(statistics.size());
    for (size_t site = 0; site < statistics.size(); ++site)
      for (const WeightedProduct& product : sites_.quantizable[site].products)
        work[site] += multiplicationsOf(product);
    const std::vector<double> harms = harmOfEach(statistics, std::reduce(work.begin(), work.end()));
    std::vector<size_t> remaining = allAxes(statistics.size());
    std::ranges::sort(remaining, {},
                      [&](size_t site) { return std::pair(harms[site] / work[site], site); });

    const auto remainingHarm = [&] {
      const std::vector<double> each = pick(harms, remaining);
      return std::reduce(each.begin(), each.end());
    };
    while (worstOf(deviations) > kMostDeviation && !remaining.empty()) {
      // Errors add up only while they are small, so no step trusts the estimate too far.
      const double share = std::max(kMostDeviation / worstOf(deviations), 0.5);
      const double allowed = remainingHarm() * share * share;
      do {
        statistics[remaining.back()] = {};
        remaining.pop_back();
      } while (remainingHarm() > allowed);
      deviations = deviationsWith(statistics, samples_.size());
    }
    return deviations;
  }

  /// In the order of the graph.
  std::vector<LayerVerdict> verdicts(const Statistics& measured, const Statistics& chosen) const {
    using enum LayerVerdict::Kind;
    std::vector<std::pair<WeightedProduct, LayerVerdict::Kind>> products;
    products.reserve(sites_.withoutGain.size() + chosen.size());
    for (const WeightedProduct& product : sites_.withoutGain)
      products.emplace_back(product, GainsNoSpeed);
    for (size_t site = 0; site < chosen.size(); ++site) {
      const LayerVerdict::Kind inFloats =
          measured[site].isQuantized() ? LosesAccuracy : SawOnlyZeros;
      for (const WeightedProduct& product : sites_.quantizable[site].products)
        products.emplace_back(product, chosen[site].isQuantized() ? Quantized : inFloats);
    }
    std::ranges::sort(products, {}, [](const auto& each) { return each.first.node->id; });
    std::vector<LayerVerdict> layers;
    layers.reserve(products.size());
    for (const auto& [product, kind] : products)
      layers.push_back({product.node->origin, kind, multiplicationsOf(product)});
    return layers;
  }

  Graph model_;
  Sites sites_;
  const CalibrationData& data_;
  /// The floats by which accuracy is judged, each with the name of its output.
  std::vector<Result> watched_;
  std::optional<Simulator> simulator_;
  std::vector<CalibrationData::Sample> samples_;
  /// For each of those, the watched tensors of the float model.
  std::vector<Tensors> references_;
  /// For each site.
  std::vector<std::pair<Histogram, MeanMeter>> meters_;
};

} // namespace

Calibration calibrate(const Graph& model, const CalibrationData& data) {
  return Calibrator(model, data).run();
}

Graph quantized(const Graph& model, const Statistics& statistics) {
  const Graph graph = inInference(model);
  const std::vector<Site> sites = findSites(graph).quantizable;
  const auto fits = [](const Site& site, const SiteStatistics& measured) {
    return !measured.isQuantized() || std::ssize(measured.channelMeans) == channelCount(site);
  };
  if (!std::ranges::equal(sites, statistics, fits))
    fail("the model is no longer the one that was calibrated");
  const auto encode = [&](Graph& to, size_t site) -> std::optional<SiteEncoding> {
    const auto& [range, means] = statistics[site];
    if (range.isEmpty())
      return std::nullopt;
    return SiteEncoding{
        constant(to, {}, {range.scale()}), constant(to, {}, {range.zeroPoint()}, DType::U8),
        constant(to, {std::ssize(means)}, std::vector<double>(means.begin(), means.end()))};
  };
  return quantizeSites(graph, sites, encode);
}

} // namespace nnc

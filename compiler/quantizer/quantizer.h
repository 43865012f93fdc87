#pragma once

#include "graph/graph.h"
#include "quantizer/histogram.h"

/// Post-training quantisation of a graph as loadModel returns it. `calibrate` decides, and
/// `quantized` rewrites; the passes then find the integers as they do in a quantised ONNX file.
namespace nnc {

/// What was measured at one of a model's sites (see sites.h).
struct SiteStatistics {
  /// Empty if the site stays in float32.
  QuantizedRange range;
  std::vector<float> channelMeans;

  bool isQuantized() const { return !range.isEmpty(); }
};

using Statistics = std::vector<SiteStatistics>;

struct CalibrationData {
  /// The inputs of one call.
  using Sample = std::vector<const void*>;

  std::vector<Sample> samples;
  /// Of each call.
  Sizes sizes;
  /// A safetensors file, in place of any values that the model carries.
  std::optional<std::string> weightsFile;
  /// 0 means the cores that this process may use.
  int threads = 0;
};

/// A layer with float weights, and what became of it.
struct LayerVerdict {
  enum class Kind { Quantized, GainsNoSpeed, LosesAccuracy, SawOnlyZeros };

  Origin layer;
  Kind kind = Kind::Quantized;
  /// For one sample.
  double multiplications = 0;
};

/// How far quantising moves an output. For one that holds integers, this is about the floats that
/// they are derived from.
struct Deviation {
  std::string output;
  /// The root mean square of the change, over the output's standard deviation.
  double error = 0;
  /// For a vector of scores: the samples whose highest score stays in its place.
  std::optional<size_t> keptTop;
};

struct Calibration {
  Statistics statistics;
  std::vector<LayerVerdict> layers;
  std::vector<Deviation> deviations;
  /// The numbers of the samples that were left out, since they lie far outside the others.
  std::vector<size_t> outliers;
};

/// Layers stay in float32 until no Deviation::error is above this.
inline constexpr double kMostDeviation = 0.05;

/// Throws UserError if the data gives no finite output.
Calibration calibrate(const Graph& model, const CalibrationData& data);

/// For inference and evaluation only. It takes the same weights as the model.
Graph quantized(const Graph& model, const Statistics& statistics);

} // namespace nnc

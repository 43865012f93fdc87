#pragma once

#include "codegen/jit.h"
#include "quantizer/quantizer.h"
#include "quantizer/sites.h"
#include "runtime/buffer.h"
#include "runtime/session.h"

#include <nnc/nnc.hpp>

namespace nnc {

/// The model in float32, compiled once, with a switch at each site that rounds its activations and
/// weights as quantising would.
class Simulator {
public:
  Simulator(const Graph& model, std::span<const Site> sites, const CalibrationData& data);

  /// Switches on just the sites that have a range.
  void quantize(const Statistics& statistics);

  /// The model's Probe results, which last until the next run.
  const std::vector<std::vector<float>>& run(const CalibrationData::Sample& sample);

private:
  std::span<float> parameterNamed(const std::string& name);

  Pool pool_;
  std::vector<std::vector<float>> results_;
  JitModel jit_;
  runtime::Buffer parameters_;
  runtime::Buffer packed_;
  std::optional<runtime::Session> session_;
};

} // namespace nnc

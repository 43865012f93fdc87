#pragma once

#include "compile/compilation.h"
#include "data/dataset.h"
#include "driver/training/metrics.h"
#include "runtime/executor.h"

#include <variant>

namespace nnc {

struct OutputScore {
  std::string output;
  std::variant<ClassScore, ValueScore> score;
};

struct Evaluation {
  size_t samples = 0;
  double loss = 0;
  /// One for each label.
  std::vector<OutputScore> scores;

  /// Of the first output that has one.
  std::optional<double> accuracy() const;
};

/// A model, compiled to score weights on labelled data as it behaves in inference.
class Evaluator {
public:
  Evaluator(const Graph& model, const CompileOptions& options, const nnc_pool* pool);

  const nnc_model& descriptor() const { return *jit_.descriptor(); }

  Evaluation evaluate(const float* parameters, const data::Dataset& data);

private:
  void addSample(const nnc_label& label, std::span<const float> answer, const void* labels,
                 size_t sample, OutputScore& result) const;

  JitModel jit_;
  size_t batch_;
  /// For each output, the value above which it answers "yes" to a binary label.
  std::vector<float> thresholds_;
  runtime::Executor executor_;
  runtime::Mirror packed_;
};

} // namespace nnc

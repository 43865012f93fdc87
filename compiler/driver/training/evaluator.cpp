#include "driver/training/evaluator.h"

#include "compile/signature.h"
#include "data/image_layout.h"
#include "data/loader.h"
#include "driver/bad_index.h"

#include <numeric>

namespace nnc {
namespace {

JitModel compileForEvaluation(const Graph& model, CompileOptions options) {
  options.train = false;
  options.evaluation = true;
  return compileToJit(model, options);
}

OutputScore emptyScore(const nnc_label& label, const nnc_tensor& output) {
  if (label.kind == NNC_LABEL_VALUES)
    return {output.name, ValueScore(output.size)};
  return {output.name, ClassScore(label.kind == NNC_LABEL_BINARY ? 2 : output.shape[0],
                                  data::ImageLayout::ofMask(label) && label.tensor.size > 1)};
}

} // namespace

std::optional<double> Evaluation::accuracy() const {
  for (const OutputScore& each : scores)
    if (const auto* score = std::get_if<ClassScore>(&each.score))
      return score->accuracy();
  return std::nullopt;
}

Evaluator::Evaluator(const Graph& model, const CompileOptions& options, const nnc_pool* pool)
    : jit_(compileForEvaluation(model, options)), batch_(options.batch),
      executor_(descriptor(), pool), packed_(runtime::Buffer(descriptor().packed_bytes)) {
  for (const Result& output : model.resultsOf(Result::Role::Output))
    thresholds_.push_back(thresholdOf(output.value));
}

Evaluation Evaluator::evaluate(const float* parameters, const data::Dataset& data) {
  const nnc_model& model = descriptor();
  executor_.pass({parameters, packed_}).call(model.pack);

  std::vector<runtime::Buffer> buffers;
  std::vector<void*> outputs;
  for (const nnc_tensor& output : runtime::outputsOf(model))
    outputs.push_back(buffers.emplace_back(batch_ * runtime::sampleBytes(output)).data());
  const std::span labels = data.labels();
  Evaluation evaluation{data.size()};
  for (const nnc_label& label : labels)
    evaluation.scores.push_back(emptyScore(label, data.outputs()[label.output]));

  data::Loader loader(data, batch_);
  // To this code the labels are further inputs.
  const auto infer = [&](const nnc_any_batch& batch) {
    runtime::infer(executor_, model, packed_,
                   {batch.count, batch.sizes, batch.inputs, outputs.data()});
  };
  for (size_t first = 0; const data::Batch* next = loader.next(); first += next->count()) {
    const nnc_any_batch batch = next->view();
    blamingSamples(data, first, infer, [&] { infer(batch); });
    const float* losses = buffers.back().floats();
    evaluation.loss = std::accumulate(losses, losses + batch.count, evaluation.loss);
    for (size_t i = 0; i < labels.size(); ++i) {
      const size_t size = data.outputs()[labels[i].output].size;
      for (size_t sample = 0; sample < batch.count; ++sample)
        addSample(labels[i], {buffers[labels[i].output].floats() + sample * size, size},
                  batch.labels[i], sample, evaluation.scores[i]);
    }
  }
  evaluation.loss /= static_cast<double>(data.size());
  return evaluation;
}

void Evaluator::addSample(const nnc_label& label, std::span<const float> answer, const void* labels,
                          size_t sample, OutputScore& result) const {
  const size_t size = label.tensor.size;
  if (label.kind == NNC_LABEL_CLASS) {
    const int32_t* truth = static_cast<const int32_t*>(labels) + sample * size;
    for (size_t i = 0; i < size; ++i)
      std::get<ClassScore>(result.score).addScores(&answer[i], size, truth[i]);
    return;
  }
  const float* truth = static_cast<const float*>(labels) + sample * size;
  if (label.kind == NNC_LABEL_VALUES) {
    std::get<ValueScore>(result.score).addSample(answer, {truth, size});
    return;
  }
  for (size_t i = 0; i < size; ++i)
    std::get<ClassScore>(result.score)
        .addAnswer(answer[i] > thresholds_[label.output] ? 1 : 0, truth[i] > 0.5F ? 1 : 0,
                   answer[i]);
}

} // namespace nnc

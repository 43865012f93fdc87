#include "driver/training/evaluator.h"

#include "compile/signature.h"
#include "data/loader.h"

#include <numeric>

namespace nnc {
namespace {

JitModel compileForEvaluation(const Graph& model, CompileOptions options) {
  options.train = false;
  options.evaluation = true;
  return compileToJit(model, options);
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
  const Signature signature = signatureOf(model);
  const nnc_tensor* tensor = descriptor().inputs + signature.inputs.size();
  for (const LabelInfo& label : signature.labels)
    labels_.push_back({*tensor++, label.kind, static_cast<int32_t>(label.output)});
  for (const Result& output : model.resultsOf(Result::Role::Output))
    thresholds_.push_back(thresholdOf(output.value));
}

data::Request Evaluator::dataRequest() const {
  const nnc_model& model = descriptor();
  return {.inputs = {model.inputs, model.input_count - labels_.size()},
          .outputs = {model.outputs, model.output_count - 1},
          .labels = labels_};
}

Evaluation Evaluator::evaluate(const float* parameters, const data::Dataset& data) {
  const nnc_model& model = descriptor();
  executor_.pass({parameters, packed_}).call(model.pack);

  std::vector<std::vector<float>> buffers(model.output_count);
  std::vector<float*> outputs(model.output_count);
  for (size_t i = 0; i < model.output_count; ++i) {
    buffers[i].resize(batch_ * model.outputs[i].size);
    outputs[i] = buffers[i].data();
  }
  Evaluation evaluation{data.size()};
  for (const nnc_label& label : labels_)
    evaluation.scores.push_back(emptyScore(label));

  data::Loader loader(data, batch_);
  while (const data::Batch* batch = loader.next()) {
    const std::span tensors = batch->tensors();
    executor_.pass({packed_})
        .pass(tensors.data(), tensors.size())
        .pass(outputs.data(), outputs.size())
        .call(model.infer, batch->count());
    evaluation.loss =
        std::accumulate(outputs.back(), outputs.back() + batch->count(), evaluation.loss);
    for (size_t i = 0; i < labels_.size(); ++i)
      for (size_t sample = 0; sample < batch->count(); ++sample)
        addSample(labels_[i], outputs[labels_[i].output], tensors.last(labels_.size())[i], sample,
                  evaluation.scores[i]);
  }
  evaluation.loss /= static_cast<double>(data.size());
  return evaluation;
}

OutputScore Evaluator::emptyScore(const nnc_label& label) const {
  const nnc_tensor& output = descriptor().outputs[label.output];
  if (label.kind == NNC_LABEL_VALUES)
    return {output.name, ValueScore(output.size)};
  return {output.name, ClassScore(label.kind == NNC_LABEL_BINARY ? 2 : output.shape[0])};
}

void Evaluator::addSample(const nnc_label& label, const float* outputs, const void* labels,
                          size_t sample, OutputScore& result) const {
  const size_t size = label.tensor.size;
  const float* answer = outputs + sample * descriptor().outputs[label.output].size;
  if (label.kind == NNC_LABEL_CLASS) {
    const int32_t* truth = static_cast<const int32_t*>(labels) + sample * size;
    for (size_t i = 0; i < size; ++i)
      std::get<ClassScore>(result.score).addScores(answer + i, size, truth[i]);
    return;
  }
  const float* truth = static_cast<const float*>(labels) + sample * size;
  if (label.kind == NNC_LABEL_VALUES) {
    std::get<ValueScore>(result.score).addSample({answer, size}, {truth, size});
    return;
  }
  for (size_t i = 0; i < size; ++i)
    std::get<ClassScore>(result.score)
        .addAnswer(answer[i] > thresholds_[label.output] ? 1 : 0, truth[i] > 0 ? 1 : 0);
}

} // namespace nnc

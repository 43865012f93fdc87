// Losses that a model computes as one of its outputs.

#include "frontend/layers/activation.h"
#include "frontend/layers/axes.h"
#include "frontend/layers/reduction.h"
#include "frontend/onnx/operators.h"
#include "graph/build.h"
#include "graph/lookup.h"
#include "support/error.h"

#include <array>

namespace nnc::onnx {
namespace {

constexpr size_t kClassAxis = 1;

Value scoresOf(Call& call) {
  const Value scores = call.input(0);
  if (scores->rank() <= kClassAxis)
    fail("expected scores of shape [N, classes, ...], but they are {}", toString(scores->shape));
  return scores;
}

Value negativeLogLikelihood(Call& call, Value logProbabilities) {
  Shape samples = logProbabilities->shape;
  samples.erase(samples.begin() + kClassAxis);
  const Value target = conformed(call.input(1), samples);
  const Value isIgnored = call.attribute("ignore_index")
                              ? equal(target, call.number("ignore_index"))
                              : less(target, target);
  const Extent& count = logProbabilities->shape[kClassAxis];
  const Value classes = checkedIndices(select(isIgnored, 0, target), count);
  const Value picked =
      reshape(gather(logProbabilities, withNewAxes(classes, kClassAxis), kClassAxis), samples);
  const Value weight = call.hasInput(2)
                           ? lookup(conformed(call.input(2, Use::Fixed), {count}), classes, 0)
                           : scalarLike(picked, 1);
  const Value losses = select(isIgnored, 0, -picked * weight);

  const std::string reduction = call.text("reduction", "mean");
  if (reduction == "none")
    return losses;
  const auto total = [](Value x) { return reshape(sumAxes(x, allAxes(x->rank())), {}); };
  return reduction == "sum" ? total(losses) : total(losses) / total(select(isIgnored, 0, weight));
}

void crossEntropy(Call& call) {
  const Value logProbabilities = logSoftmax(scoresOf(call), kClassAxis);
  call.yield(negativeLogLikelihood(call, logProbabilities));
  call.yield(logProbabilities);
}

constexpr std::string_view kLoss = "ignore_index reduction=none|sum|mean";

constexpr std::array kOperators = std::to_array<Operator>({
    {"NegativeLogLikelihoodLoss",
     [](Call& call) { call.yield(negativeLogLikelihood(call, scoresOf(call))); }, kLoss},
    {"SoftmaxCrossEntropyLoss", crossEntropy, kLoss, 2},
});

} // namespace

std::span<const Operator> lossOperators() {
  return kOperators;
}

} // namespace nnc::onnx

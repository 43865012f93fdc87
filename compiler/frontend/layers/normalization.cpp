#include "frontend/layers/normalization.h"

#include "frontend/layers/axes.h"
#include "frontend/layers/shape.h"
#include "graph/build.h"
#include "support/error.h"

#include <algorithm>

namespace nnc {
namespace {

bool isUpdated(Value parameter) {
  const std::vector<Result>& results = parameter->graph->results;
  // An update that was made before the parameter ends the search.
  const auto last = std::find_if(results.rbegin(), results.rend(), [&](const Result& result) {
    return result.role == Result::Role::Update &&
           (result.name == parameter->name || result.value->id < parameter->id);
  });
  return last != results.rend() && last->name == parameter->name;
}

/// Whether `statistic` is a parameter that nothing else updates.
bool canTrack(Value statistic) {
  return statistic->op == Op::Param && statistic->parameter.role == Parameter::Role::Fixed &&
         !isUpdated(statistic);
}

void track(Value statistic, Value measured, double momentum, const std::string& unlessFrozen) {
  const Value moved =
      statistic * (1 - momentum) + reshape(detach(measured), statistic->shape) * momentum;
  statistic->graph->results.push_back(
      {Result::Role::Update, statistic->name, ifTraining(moved, statistic, unlessFrozen)});
}

/// Bessel's correction of a variance over all of `x` but the channels.
Value unbiased(Value variance, Value x) {
  const Value count = sizeValue(*x->graph, *exactQuotient(productOf(x->shape), x->shape[1]));
  return variance * (count / maximum(count - 1, 1));
}

} // namespace

// Two passes, because the mean of squares less the squared mean cancels badly.
Moments::Moments(Value x, const Axes& axes) : mean(meanAxes(x, axes)), centred(x - mean) {
  // The variance is least around the mean, so it has no gradient that way.
  const Value deviation = x - detach(mean);
  variance = meanAxes(deviation * deviation, axes);
}

Value batchNorm(Value x, const BatchNormWeights& weights, double epsilon, double momentum) {
  Value mean = perChannel(weights.runningMean, x);
  Value variance = perChannel(weights.runningVariance, x);
  if (weights.weight->op == Op::Param && weights.runningMean != weights.runningVariance &&
      canTrack(weights.runningMean) && canTrack(weights.runningVariance)) {
    Axes allButChannels = allAxes(x->rank());
    allButChannels.erase(allButChannels.begin() + 1);
    const Moments batch(x, allButChannels);
    const std::string& unlessFrozen = weights.weight->name;
    track(weights.runningMean, batch.mean, momentum, unlessFrozen);
    track(weights.runningVariance, unbiased(batch.variance, x), momentum, unlessFrozen);
    mean = ifTraining(batch.mean, mean, unlessFrozen);
    variance = ifTraining(batch.variance, variance, unlessFrozen);
  }
  const Value scale = perChannel(weights.weight, x) / sqrt(variance + epsilon);
  return (x - mean) * scale + perChannel(weights.bias, x);
}

Value layerNorm(Value x, const Axes& axes, Value weight, Value bias, double epsilon) {
  const Moments moments(x, axes);
  const Value y = moments.centred * (1 / sqrt(moments.variance + epsilon)) * weight;
  return bias ? y + bias : y;
}

int64_t groupSize(Value x, int64_t groups) {
  if (groups < 1 || channelsOf(x) % groups != 0)
    fail("the {} channels of {} do not divide into {} groups", channelsOf(x), toString(x->shape),
         groups);
  return channelsOf(x) / groups;
}

Value groupNorm(Value x, int64_t groups, Value weight, Value bias, double epsilon) {
  const auto grouped = [split = Shape{groups, groupSize(x, groups)}](Value tensor) {
    return regrouped(tensor, 1, 2, split);
  };
  return reshape(layerNorm(grouped(x), axesBetween(2, x->rank() + 1),
                           grouped(perChannel(weight, x)), grouped(perChannel(bias, x)), epsilon),
                 x->shape);
}

Value rmsNorm(Value x, const Axes& axes, Value weight, double epsilon) {
  return x * (1 / sqrt(meanAxes(x * x, axes) + epsilon)) * weight;
}

Value dividedUnlessZero(Value x, Value norm) {
  return x / select(norm, norm, 1);
}

} // namespace nnc

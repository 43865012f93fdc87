#pragma once

#include "graph/graph.h"

namespace nnc {

/// Over whole axes, which stay with extent 1.
struct Moments {
  Moments(Value x, const Axes& axes);

  Value mean;
  Value centred;
  Value variance;
};

/// Each has one element for each channel.
struct BatchNormWeights {
  Value weight;
  Value bias;
  Value runningMean;
  Value runningVariance;
};

/// If `weight` and the running statistics are parameters, training uses the batch's statistics, and
/// the graph gets Update results; `momentum` is the batch's share in them, as in PyTorch.
Value batchNorm(Value x, const BatchNormWeights& weights, double epsilon, double momentum);

/// Normalises over `axes`. `weight` and `bias` broadcast to `x`; `bias` may be null.
Value layerNorm(Value x, const Axes& axes, Value weight, Value bias, double epsilon);

/// The channels in each group. Throws UserError unless they divide evenly.
int64_t groupSize(Value x, int64_t groups);

/// Normalises each group of channels in each sample. `weight` and `bias` are by channel.
Value groupNorm(Value x, int64_t groups, Value weight, Value bias, double epsilon);

/// Divides by the root mean square over `axes`. `weight` broadcasts to `x`.
Value rmsNorm(Value x, const Axes& axes, Value weight, double epsilon);

Value dividedUnlessZero(Value x, Value norm);

} // namespace nnc

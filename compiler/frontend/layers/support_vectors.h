#pragma once

#include "graph/graph.h"

/// Support vector machines in LIBSVM's form, which is scikit-learn's. A classifier has a machine
/// for each pair of classes, in the order (0, 1), (0, 2), ..., (1, 2), ...
namespace nnc {

struct SvmKernel {
  enum class Kind { Linear, Polynomial, Gaussian, Sigmoid };

  Kind kind = Kind::Linear;
  double gamma = 0;
  double offset = 0;
  double degree = 0;
};

/// The kernel's value for each row of `x` and each row of `vectors`.
Value kernelMatrix(Value x, Value vectors, const SvmKernel& kernel);

/// Each machine's score without its intercept, [N, pairs]: positive for the first of its classes.
/// The columns of `kernels` are the vectors of one class after another, `counts` of each.
/// `coefficients` is [classes - 1, vectors]: a vector's weight against each other class.
Value pairScores(Value kernels, Value coefficients, const Dims& counts);

/// How many machines each class wins, [N, classes].
Value votesOf(Value scores, int64_t classes);

/// The probabilities of the classes, [N, classes], that agree best with each machine's probability
/// for its first class (Wu, Lin and Weng's second method).
Value coupledProbabilities(Value pairProbabilities, int64_t classes);

} // namespace nnc

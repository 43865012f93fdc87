#include "frontend/layers/support_vectors.h"

#include "frontend/layers/axes.h"
#include "frontend/layers/linear.h"
#include "frontend/layers/reduction.h"
#include "frontend/layers/shape.h"
#include "graph/build.h"

#include <bit>

namespace nnc {
namespace {

/// [N, classes, classes]: at (i, j), `ofFirst` of the machine (i, j), or `ofSecond` of the machine
/// (j, i). The diagonal is 0.
Value byOpponent(Value ofFirst, Value ofSecond, int64_t classes) {
  checkTable({classes, classes});
  const int64_t pairs = classes * (classes - 1) / 2;
  std::vector<int64_t> sources(classes * classes, -1);
  for (int64_t first = 0, pair = 0; first < classes; ++first) {
    for (int64_t second = first + 1; second < classes; ++second, ++pair) {
      sources[first * classes + second] = pair;
      sources[second * classes + first] = pairs + pair;
    }
  }
  return regrouped(take(concat({ofFirst, ofSecond}, 1), 1, sources), 1, 2, {classes, classes});
}

Value rowSums(Value matrices) {
  return withoutAxes(sumAxes(matrices, {2}), {2});
}

} // namespace

Value kernelMatrix(Value x, Value vectors, const SvmKernel& kernel) {
  if (kernel.kind == SvmKernel::Kind::Gaussian) {
    // Multiplied out, the distances would cancel wherever features are not scaled.
    const Value difference = withNewAxes(x, 1) - vectors;
    return exp(rowSums(difference * difference) * -kernel.gamma);
  }
  const Value products = linear(x, vectors, {});
  if (kernel.kind == SvmKernel::Kind::Linear)
    return products;
  const Value scaled = products * kernel.gamma + kernel.offset;
  return kernel.kind == SvmKernel::Kind::Sigmoid ? tanh(scaled) : pow(scaled, kernel.degree);
}

Value pairScores(Value kernels, Value coefficients, const Dims& counts) {
  // What the vectors of each class add to its machine with each other class.
  std::vector<Value> shares;
  int64_t start = 0;
  for (const int64_t count : counts) {
    const auto own = [&](Value all) { // A class without vectors reads one zero, from outside.
      return count == 0 ? slice(all, 1, -1, 1) : slice(all, 1, start, count);
    };
    shares.push_back(linear(own(kernels), own(coefficients), {}));
    start += count;
  }
  const int64_t classes = std::ssize(counts);
  std::vector<int64_t> ofFirst;
  std::vector<int64_t> ofSecond;
  for (int64_t first = 0; first < classes; ++first) {
    for (int64_t second = first + 1; second < classes; ++second) {
      ofFirst.push_back(first * (classes - 1) + second - 1);
      ofSecond.push_back(second * (classes - 1) + first);
    }
  }
  const Value all = concat(shares, 1);
  return take(all, 1, ofFirst) + take(all, 1, ofSecond);
}

Value votesOf(Value scores, int64_t classes) {
  const Value firstWins = less(0, scores);
  return rowSums(byOpponent(firstWins, 1 - firstWins, classes));
}

/// Minimises p'Qp over the p that add up to 1, one coordinate at a time. LIBSVM stops early enough
/// for that to show in the result, so this takes the same steps and stops at the same one.
Value coupledProbabilities(Value pairProbabilities, int64_t classes) {
  constexpr double kLeastProbability = 1e-7;
  const double tolerance = 0.005 / static_cast<double>(classes);
  // In trials with 2 to 26 classes, LIBSVM took at least two sweeps fewer.
  const auto sweeps = 3 + static_cast<int>(std::bit_width(static_cast<uint64_t>(classes - 1)));

  const Value win = minimum(maximum(pairProbabilities, kLeastProbability), 1 - kLeastProbability);
  const Value wins = byOpponent(win, 1 - win, classes);
  const Value losses = swapAxes(wins, 1, 2);
  const Value diagonal = rowSums(losses * losses);
  const Value isDiagonal = equal(positionsAlong(wins, 1), positionsAlong(wins, 2));
  const Value q = select(isDiagonal, withNewAxes(diagonal, 2), -(wins * losses));
  const auto slopesAt = [&](Value p) {
    const Value qp = rowSums(q * withNewAxes(p, 1));
    return sumAxes(p * qp, {1}) - qp;
  };

  Value p = broadcastTo(scalarLike(q, 1 / static_cast<double>(classes)), diagonal->shape);
  for (int sweep = 0; sweep < sweeps; ++sweep) {
    const Value isDone = less(reduceAxes(Op::Max, abs(slopesAt(p)), {1}), tolerance);
    Value next = p;
    for (int64_t moved = 0; moved < classes; ++moved) {
      const Value step = slice(slopesAt(next) / diagonal, 1, moved, 1);
      const Value isMoved = equal(positionsAlong(p, 1), static_cast<double>(moved));
      next = select(isMoved, next + step, next) / (1 + step);
    }
    p = select(isDone, p, next);
  }
  return p;
}

} // namespace nnc

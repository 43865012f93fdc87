// The operators of the domain ai.onnx.ml that scikit-learn's models need, but for trees.

#include "frontend/layers/activation.h"
#include "frontend/layers/axes.h"
#include "frontend/layers/linear.h"
#include "frontend/layers/math.h"
#include "frontend/layers/normalization.h"
#include "frontend/layers/reduction.h"
#include "frontend/layers/support_vectors.h"
#include "frontend/onnx/operators.h"
#include "graph/lookup.h"
#include "support/error.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace nnc::onnx {
namespace {

int64_t countOf(const Call& call, const std::string& name) {
  return std::ssize(call.numbers(name));
}

/// The attribute as a constant, which it must fill.
Value table(const Call& call, const std::string& name, const Dims& dims, DType type = DType::F32) {
  if (countOf(call, name) != elementCount(dims))
    fail("{} has {} numbers, which do not fill {}", name, countOf(call, name), toString(dims));
  return constant(call.graph(), toShape(dims), Literal(type, call.numbers(name)));
}

/// An attribute that has one number for all features of `x`, or one for each.
Value perFeature(const Call& call, const std::string& name, Value x) {
  const bool isShared = countOf(call, name) == 1 || x->rank() == 0;
  return table(call, name, isShared ? Dims{} : Dims{x->shape.back().fixed()}, x->dtype);
}

Value floatInput(Call& call) {
  return cast(call.input(0), DType::F32);
}

/// The input as [N, features].
Value samplesOf(Call& call) {
  const Value x = floatInput(call);
  if (x->rank() != 1 && x->rank() != 2)
    fail("expected an input of shape [N, features], but it is {}", toString(x->shape));
  return withNewAxes(x, 0, 2 - x->rank());
}

// Preprocessing.

void scaler(Call& call) {
  const Value x = floatInput(call);
  call.yield((x - perFeature(call, "offset", x)) * perFeature(call, "scale", x));
}

void normalizer(Call& call) {
  const Value x = floatInput(call);
  const Axes axes = {axisIn(x->rank(), -1)};
  const std::string norm = call.text("norm", "MAX");
  call.yield(dividedUnlessZero(x, norm == "MAX" ? reduceAxes(Op::Max, x, axes)
                                                : (norm == "L1" ? l1Norm : l2Norm)(x, axes)));
}

void binarizer(Call& call) {
  call.yield(less(call.number("threshold", 0), call.input(0)));
}

void imputer(Call& call) {
  const Value x = call.input(0);
  const std::string type = isFloat(x->dtype) ? "float" : "int64";
  const double replaced = call.number("replaced_value_" + type, 0);
  const Value isMissing = std::isnan(replaced) ? isNan(x) : equal(x, replaced);
  call.yield(select(isMissing, perFeature(call, "imputed_value_" + type + "s", x), x));
}

/// Without "zeros", a category that is not listed fails the call as an index would.
void oneHotEncoder(Call& call) {
  const Value x = cast(call.input(0), DType::I64);
  const Value categories = table(call, "cats_int64s", {countOf(call, "cats_int64s")}, DType::I64);
  Value matches = equal(withNewAxes(x, x->rank()), categories);
  if (call.integer("zeros", 1) == 0) {
    const Value isUnknown = logicalNot(reduceAxes(Op::Max, matches, {x->rank()}));
    matches = select(checkedIndices(isUnknown, 1), 0, matches);
  }
  call.yield(cast(matches, DType::F32));
}

/// A vector counts as one row.
void featureExtractor(Call& call) {
  const Value x = call.input(0, Use::Setting);
  const Value rows = x->rank() == 1 ? withNewAxes(x, 0) : x;
  const size_t axis = axisIn(rows->rank(), -1);
  const Value indices = call.input(1);
  call.yield(lookup(rows, reshape(indices, {productOf(indices->shape)}), axis));
}

// Models.

int64_t classCount(const Call& call) {
  const int64_t count =
      std::max(countOf(call, "classlabels_ints"), std::ssize(call.texts("classlabels_strings")));
  if (count < 2)
    fail("a classifier needs at least two class labels");
  return count;
}

/// The label of each sample's best class. Names stand for their positions.
Value bestLabel(const Call& call, Value merits) {
  const Value best = withoutAxes(argExtremum(Op::Max, merits, 1), {1});
  if (countOf(call, "classlabels_ints") == 0)
    return cast(best, DType::I64);
  return gather(table(call, "classlabels_ints", {classCount(call)}, DType::I64), best, 0);
}

Value linearScores(Call& call, int64_t count) {
  const Value x = samplesOf(call);
  const Value weight = table(call, "coefficients", {count, x->shape[1].fixed()});
  return linear(x, weight,
                countOf(call, "intercepts") > 0 ? table(call, "intercepts", {count}) : Value());
}

void linearClassifier(Call& call) {
  const Value scores = linearScores(call, classCount(call));
  call.yield(bestLabel(call, scores));
  const std::string transform = call.text("post_transform", "NONE");
  if (transform == "NONE")
    return call.yield(scores);
  call.yield(transform == "SOFTMAX" ? softmax(scores, 1) : sigmoid(scores));
}

void linearRegressor(Call& call) {
  call.yield(linearScores(call, call.integer("targets", 1)));
}

Value kernelsOf(Call& call, int64_t vectors) {
  using Kind = SvmKernel::Kind;
  static const std::map<std::string, Kind> kinds = {{"LINEAR", Kind::Linear},
                                                    {"POLY", Kind::Polynomial},
                                                    {"RBF", Kind::Gaussian},
                                                    {"SIGMOID", Kind::Sigmoid}};
  if (vectors < 1)
    fail("a support vector machine needs support vectors");
  const Elements given = call.numbers("kernel_params");
  std::vector<double> numbers(given.begin(), given.end());
  numbers.resize(3);
  const Value x = samplesOf(call);
  return kernelMatrix(
      x, table(call, "support_vectors", {vectors, x->shape[1].fixed()}),
      {kinds.at(call.text("kernel_type", "LINEAR")), numbers[0], numbers[1], numbers[2]});
}

void svmClassifier(Call& call) {
  const int64_t classes = classCount(call);
  const Dims pairs = {classes * (classes - 1) / 2};
  const Dims counts = call.integers("vectors_per_class", classes, {});
  if (std::ranges::min(counts) < 0)
    fail("vectors_per_class cannot be negative");
  const int64_t vectors = std::reduce(counts.begin(), counts.end());
  const Value kernels = kernelsOf(call, vectors);
  const Value intercepts = table(call, "rho", pairs);
  const Value scores =
      pairScores(kernels, table(call, "coefficients", {classes - 1, vectors}), counts) + intercepts;
  call.yield(bestLabel(call, votesOf(scores, classes)));
  if (countOf(call, "prob_a") == 0)
    return call.yield(classes == 2 ? concat({-scores, scores}, 1) : scores);
  const Value odds = scores * table(call, "prob_a", pairs) + table(call, "prob_b", pairs);
  call.yield(coupledProbabilities(sigmoid(-odds), classes));
}

void svmRegressor(Call& call) {
  const int64_t vectors = call.integer("n_supports", 0);
  const Value kernels = kernelsOf(call, vectors);
  const Value y =
      linear(kernels, table(call, "coefficients", {1, vectors}), table(call, "rho", {1}));
  call.yield(call.flag("one_class") ? select(less(0, y), 1, -1) : y);
}

#define NNC_SVM                                                                                    \
  "coefficients kernel_params kernel_type=LINEAR|POLY|RBF|SIGMOID post_transform=NONE rho "        \
  "support_vectors "

constexpr std::string_view kNoTrees = "nnc does not compile trees, forests or boosted trees";

// "multi_class" says how the model was trained, and does not change what it computes.
constexpr std::array kOperators = std::to_array<Operator>({
    {"ai.onnx.ml.ArrayFeatureExtractor", featureExtractor},
    {"ai.onnx.ml.Binarizer", binarizer, "threshold"},
    {"ai.onnx.ml.Imputer", imputer,
     "imputed_value_floats imputed_value_int64s replaced_value_float replaced_value_int64"},
    {"ai.onnx.ml.LinearClassifier", linearClassifier,
     "classlabels_ints classlabels_strings coefficients intercepts multi_class "
     "post_transform=NONE|LOGISTIC|SOFTMAX",
     2},
    {"ai.onnx.ml.LinearRegressor", linearRegressor,
     "coefficients intercepts post_transform=NONE targets"},
    {"ai.onnx.ml.Normalizer", normalizer, "norm=L1|L2|MAX"},
    {"ai.onnx.ml.OneHotEncoder", oneHotEncoder, "cats_int64s zeros"},
    {"ai.onnx.ml.SVMClassifier", svmClassifier,
     NNC_SVM "classlabels_ints classlabels_strings prob_a prob_b vectors_per_class", 2},
    {"ai.onnx.ml.SVMRegressor", svmRegressor, NNC_SVM "n_supports one_class"},
    {"ai.onnx.ml.Scaler", scaler, "offset scale"},
    {.type = "ai.onnx.ml.TreeEnsemble", .refusal = kNoTrees},
    {.type = "ai.onnx.ml.TreeEnsembleClassifier", .refusal = kNoTrees},
    {.type = "ai.onnx.ml.TreeEnsembleRegressor", .refusal = kNoTrees},
    {"ai.onnx.ml.ZipMap", [](Call& call) { call.forward(0); },
     "classlabels_int64s classlabels_strings"},
});

} // namespace

std::span<const Operator> machineLearningOperators() {
  return kOperators;
}

} // namespace nnc::onnx

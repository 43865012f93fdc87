#pragma once

#include "frontend/onnx/call.h"

#include <span>

namespace nnc::onnx {

/// A later opset may give any operator another meaning.
inline constexpr int64_t kNewestOpset = 29;

/// One row of the operator table.
struct Operator {
  std::string_view type;
  void (*translate)(Call& call);
  /// All that it honours, separated by spaces. "mode=a|b" admits only those values.
  std::string_view attributes = {};
  /// How many of its outputs it can define.
  size_t outputs = 1;
  /// For a row without a translation: why there is none.
  std::string_view refusal = {};
};

std::span<const Operator> attentionOperators();
std::span<const Operator> constantOperators();
std::span<const Operator> elementwiseOperators();
std::span<const Operator> gatherOperators();
std::span<const Operator> indexingOperators();
std::span<const Operator> layerOperators();
std::span<const Operator> logicOperators();
std::span<const Operator> lossOperators();
std::span<const Operator> machineLearningOperators();
std::span<const Operator> mathOperators();
std::span<const Operator> movementOperators();
std::span<const Operator> normalizationOperators();
std::span<const Operator> quantizedOperators();
std::span<const Operator> recurrentOperators();
std::span<const Operator> reductionOperators();
std::span<const Operator> resizeOperators();
std::span<const Operator> signalOperators();

/// The translation of an operator that is a formula of its one input.
template <Value (*kFormula)(Value, const Call&)>
void unary(Call& call) {
  call.yield(kFormula(call.input(0), call));
}

/// Likewise, for one that has no attributes.
template <Value (*kFunction)(Value)>
void plain(Call& call) {
  call.yield(kFunction(call.input(0)));
}

/// The attributes with which opsets before 7 broadcast a second operand.
inline constexpr std::string_view kOldBroadcast = "axis broadcast";
/// The first two inputs, in shapes that broadcast as those attributes say.
std::pair<Value, Value> operandPair(Call& call, Use first, Use second);
/// Throws UserError if it is a constant with an integer zero.
void checkDivisor(Value divisor);

/// The attributes of a sliding window, to be followed by others.
#define NNC_WINDOW                                                                                 \
  "auto_pad=NOTSET|VALID|SAME_UPPER|SAME_LOWER dilations kernel_shape pads strides "

// The formulas that quantised operators share with those on floats.
Value convolutionOf(const Call& call, Value x, Value weight, Value bias);
Value averagePoolOf(Value x, const Call& call);
Value softmaxOf(Value x, int64_t axis, int64_t opset);

/// Null if there is no such row.
const Operator* operatorFor(const ModelNode& node);

/// What `node` has that `row` does not honour, each as "name" or "name=value".
std::vector<std::string> unsupportedAttributes(const Operator& row, const ModelNode& node);

} // namespace nnc::onnx

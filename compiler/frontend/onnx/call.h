#pragma once

#include "frontend/onnx/scope.h"

namespace nnc::onnx {

using Integers = std::vector<int64_t>;

/// One node, as its operator's translation sees it. Whatever is missing or malformed is a
/// UserError.
class Call {
public:
  Call(Scope& scope, const ModelNode& node) : scope_(scope), node_(node) {}

  Graph& graph() const { return scope_.graph(); }
  int64_t opset() const { return scope_.opset(); }
  Budget& budget() const { return scope_.budget(); }

  size_t inputCount() const { return node_.inputs.size(); }
  bool hasInput(size_t index) const;
  /// The first input after all that the translation has asked about.
  size_t firstIgnoredInput() const { return inputsSeen_; }
  Form dims(size_t index) const;
  /// Refuses a tensor without elements.
  Tensor input(size_t index, Use use = Use::Operand);
  std::vector<Tensor> inputs(Use use = Use::Operand);
  /// An input that is the same for all samples; null if it is left out.
  Value optionalWeight(size_t index, Use use = Use::Weight);
  Value weight(size_t index, Use use = Use::Weight);
  /// An input that steers the translation, and that the result does not read.
  Tensor setting(size_t index);
  bool isKnown(size_t index) { return setting(index).numbers != nullptr; }
  /// Whether the input is the result of a matrix product or convolution.
  bool isProduct(size_t index) const;
  /// An input that must be known when compiling.
  Tensor known(size_t index);
  double knownScalar(size_t index);
  /// See `folded`.
  Tensor fold(const Tensor& x, Rounder round = nullptr) const { return folded(x, budget(), round); }

  /// Null if the node does not have it.
  const Attribute* attribute(const std::string& name) const;
  /// Without `absent`, the attribute is required.
  double number(const std::string& name, std::optional<double> absent = {}) const;
  int64_t integer(const std::string& name, std::optional<int64_t> absent = {}) const;
  bool flag(const std::string& name) const { return number(name, 0) != 0; }
  std::string text(const std::string& name, const std::string& absent) const;
  /// `count` of them; each is `absent` if the attribute is.
  Integers integers(const std::string& name, size_t count, std::optional<int64_t> absent) const;
  /// Empty if absent.
  Numbers list(const std::string& name) const;
  /// A list that older opsets have as an attribute and newer ones as an input.
  Numbers list(const std::string& name, size_t index);

  size_t outputCount() const { return node_.outputs.size(); }
  bool hasOutput(size_t index) const;
  /// Defines the next output, and folds it if all that was read is known.
  void yield(Tensor result);
  /// For a result that may have a fraction. Float arithmetic cannot round that as exactly as an
  /// integer needs, so an integer must be known when compiling.
  void yieldRounded(const Tensor& result) { yield(isInteger(result.type) ? fold(result) : result); }
  void yield(Data data);
  /// Defines the next output as another name for an input.
  void forward(size_t index);

private:
  const std::string& inputName(size_t index) const;
  std::string nextOutput();

  Scope& scope_;
  const ModelNode& node_;
  mutable size_t inputsSeen_ = 0;
  size_t yielded_ = 0;
  bool readOnlyKnown_ = true;
  bool readBatchSize_ = false;
  bool readPosition_ = false;
};

/// Refuses numbers that depend on the batch size.
std::vector<double> valuesOf(const Numbers& numbers);
Integers integersOf(const Numbers& numbers);

/// Counts from the end if `axis` is negative.
size_t axisIn(size_t rank, int64_t axis);
/// Refuses an axis that is named twice.
Axes axesIn(size_t rank, const Numbers& axes);

} // namespace nnc::onnx

#pragma once

#include "frontend/onnx/scope.h"

namespace nnc::onnx {

/// One node, as its operator's translation sees it. Whatever is missing or malformed is a
/// UserError.
///
/// A translation only builds its formula from graph values. If all that it read is known when
/// compiling, as numbers or in terms of the sizes, then so is its result (see folding.h).
class Call {
public:
  Call(Scope& scope, const ModelNode& node) : scope_(scope), node_(node) {}

  Graph& graph() const { return scope_.graph(); }
  Folder& folder() const { return scope_.folder(); }
  /// Of the node's domain.
  int64_t opset() const { return scope_.opset(node_.domain); }

  size_t inputCount() const { return node_.inputs.size(); }
  bool hasInput(size_t index) const;
  /// The first input after all that the translation has asked about.
  size_t firstIgnoredInput() const { return inputsSeen_; }
  Shape shape(size_t index) const;
  DType type(size_t index) const;
  /// Refuses a tensor without elements. A tensor of 16-bit floats comes as F32, and class names,
  /// which only operators outside the standard domain may read, as their positions.
  Value input(size_t index, Use use = Use::Operand);
  /// Null if it is left out.
  Value optionalInput(size_t index, Use use = Use::Operand);
  std::vector<Value> inputs(Use use = Use::Operand);
  /// Whether the input is the result of a matrix product or convolution.
  bool isProduct(size_t index) const;

  /// Whether the input depends on neither the model's inputs nor its sizes.
  bool isKnown(size_t index);
  // Inputs that steer the translation, and so must be known. They may have no elements.
  Elements known(size_t index);
  double knownScalar(size_t index);
  Integers knownIntegers(size_t index);
  /// This one may depend on the sizes.
  Extents extents(size_t index);

  /// Null if the node does not have it.
  const Attribute* attribute(const std::string& name) const;
  /// Without `absent`, the attribute is required.
  double number(const std::string& name, std::optional<double> absent = {}) const;
  int64_t integer(const std::string& name, std::optional<int64_t> absent = {}) const;
  bool flag(const std::string& name) const { return number(name, 0) != 0; }
  std::string text(const std::string& name, const std::string& absent) const;
  /// The type that the attribute numbers.
  DType typeAttribute(const std::string& name, std::optional<DType> absent = {}) const;
  /// `count` of them; each is `absent` if the attribute is.
  Integers integers(const std::string& name, size_t count, std::optional<int64_t> absent) const;
  // Lists of any length, empty if absent.
  Elements numbers(const std::string& name) const;
  Integers integers(const std::string& name) const;
  std::vector<std::string> texts(const std::string& name) const;
  // Lists that older opsets have as an attribute and newer ones as an input; empty if absent.
  Integers list(const std::string& name, size_t index);
  Extents extents(const std::string& name, size_t index);

  /// The elements of `x` at a vector of `indices`, which lie within `axis`.
  Value taken(Value x, size_t axis, Value indices) const;
  /// See Destination.
  bool isForOneSample() const { return scope_.destination().isForOneSample; }
  /// Applies a layer that in training sees all samples along the first axis of `x`.
  Value acrossSamples(Value x, const std::function<Value(Value)>& layer) const;

  size_t outputCount() const { return node_.outputs.size(); }
  bool hasOutput(size_t index) const;
  /// Defines the next output. An F32 result counts as a 16-bit float if the first float that was
  /// read did.
  void yield(Value result);
  /// Likewise, with the type as it is. `Tensor(shape, type)` is one without elements.
  void yield(Tensor result);
  void yield(Data data);
  /// Defines the next output as another name for an input.
  void forward(size_t index);
  /// Leaves the next output undefined, which is a fault only if something needs it.
  void skipOutput() { ++yielded_; }

private:
  const std::string& inputName(size_t index) const;
  std::string nextOutput();

  Scope& scope_;
  const ModelNode& node_;
  mutable size_t inputsSeen_ = 0;
  size_t yielded_ = 0;
  std::optional<DType> floatType_;
};

/// Throws UserError unless the node has such an attribute.
const Body& graphAttribute(const ModelNode& node, const std::string& name);

} // namespace nnc::onnx

#pragma once

#include "graph/literal.h"
#include "graph/tensor_type.h"

#include <deque>
#include <variant>

/// An ONNX graph while it is being built. Names are given, and what no output needs is dropped,
/// only when it is encoded.
namespace nnc::exporting {

class Network;
struct Operator;

/// The one result of an operator. Null leaves an optional input out.
using Tensor = const Operator*;

/// The subgraph of a Scan. It holds the operators whose `loop` is its first argument.
struct Body {
  std::vector<Tensor> arguments;
  std::vector<Tensor> results;
};

struct Attribute {
  std::string name;
  std::variant<int64_t, float, Dims, std::string, Body> value;
};

struct Operator {
  enum class Kind { Node, Input, Initializer, Argument };

  Kind kind = Kind::Node;
  /// Such as "Conv".
  std::string type;
  std::vector<Tensor> inputs;
  std::vector<Attribute> attributes;
  Shape shape;
  DType dtype = DType::F32;
  /// Of an input or initializer. For a node, that of the layer that it was made for.
  std::string name;
  /// The elements of an initializer, and those of a Constant.
  std::shared_ptr<const std::vector<float>> weights;
  std::shared_ptr<const Literal> literal;
  /// The state of the Scan in whose body it lies. What reads no argument stays outside.
  Tensor loop = nullptr;
  Network* network = nullptr;
  size_t id = 0;

  size_t rank() const { return shape.size(); }
};

class Network {
public:
  struct Output {
    std::string name;
    Tensor tensor;
  };

  Network(std::string name, int64_t opset, std::vector<Extent> conditions);
  Network(const Network&) = delete;
  Network& operator=(const Network&) = delete;

  Tensor add(Operator op);
  Tensor constant(Shape shape, std::shared_ptr<const Literal> literal);
  Tensor scalar(DType dtype, Number value);
  /// An I64 vector, which is computed from the inputs' shapes where it varies. Throws UserError if
  /// they do not show one of its sizes.
  Tensor vector(const Shape& extents);
  Tensor scalar(const Extent& extent);

  /// Whether that holds for all sizes that the model takes, as far as can be told.
  bool isAtMost(const Extent& left, const Extent& right) const;

  /// Each comes after its inputs.
  const std::deque<Operator>& operators() const { return operators_; }

  const std::string name;
  const int64_t opset;
  std::vector<Output> outputs;
  /// Given to each node that is added.
  std::string layer;

private:
  struct SizeArithmetic;

  /// A vector of one element.
  Tensor valueOf(const Extent& extent);

  std::deque<Operator> operators_;
  std::vector<Extent> conditions_;
  std::map<std::string, Tensor> extents_;
};

/// Adds a node to the network of its first input, whose element type it keeps by default. A
/// reduction has its axes as the last attribute, whatever the opset makes of them.
Tensor node(std::string type, std::vector<Tensor> inputs, Shape shape,
            std::vector<Attribute> attributes = {}, std::optional<DType> dtype = {});

} // namespace nnc::exporting

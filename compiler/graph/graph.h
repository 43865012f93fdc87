#pragma once

#include "graph/affine.h"
#include "graph/layout.h"
#include "graph/literal.h"
#include "graph/op.h"
#include "graph/parameter.h"
#include "graph/tensor_type.h"

#include <memory>
#include <string>
#include <vector>

namespace nnc {

class Graph;

/// The tensor that a node computes: a cheap handle, valid as long as the node's graph.
class Value {
public:
  Value() = default;
  explicit Value(const Node* node) : node_(node) {}

  const Node* operator->() const { return node_; }
  const Node& operator*() const { return *node_; }
  explicit operator bool() const { return node_ != nullptr; }
  bool operator==(const Value&) const = default;

private:
  const Node* node_ = nullptr;
};

/// The layer of the user's model that a node was made for.
struct Origin {
  /// Such as "layer1.0.conv1"; empty for a layer without a name.
  std::string label;
  /// Such as "conv" or "relu".
  std::string kind;
  /// In the model's file; 0 if unknown.
  int line = 0;

  bool operator==(const Origin&) const = default;
};

/// Where a node's elements live. Fusion decides; until then every node is Inline.
enum class Storage {
  Inline,  ///< In registers, recomputed by each kernel that needs them.
  Memory,  ///< In a buffer, written by a kernel of its own.
  Scratch, ///< In a thread's scratch, one block at a time, inside the kernel that needs them.
  /// In registers, and only for the tiles in which the estimate of an Op::Checked fails.
  OnDemand,
};

/// What a node computes from its operands. Each op uses the fields that op.h names for it.
struct Operation {
  Op op = Op::Constant;
  DType dtype = DType::F32;
  Shape shape;

  std::string name;
  Parameter parameter;
  /// Of the node's type, or for F32 perhaps of F64, whose further digits only the interpreter uses.
  std::shared_ptr<const Literal> values;
  size_t axis = 0;
  Extent extent;
  /// One for each operand.
  std::vector<IndexMap> maps;
  /// The extents of the variables that are reduced over.
  Shape reduction;
  Op combiner = Op::Add;
  double fill = 0;
  /// For a maximum or minimum, elementwise or reduced: equal winners share the gradient evenly.
  bool sharesTies = false;
  std::shared_ptr<const Graph> body;

  Storage storage = Storage::Inline;
  Layout layout;

  size_t rank() const { return shape.size(); }
  OpKind kind() const { return infoOf(op).kind; }
  /// The extents of all variables of `maps`.
  Shape domain() const;
  /// The value, if this is a constant with the same value everywhere.
  std::optional<Number> splat() const;
  /// What a read through `maps` yields outside the operand.
  double outsideValue() const;

  bool operator==(const Operation&) const = default;
};

struct Node : Operation {
  std::vector<Value> operands;
  Origin origin;
  Graph* graph = nullptr;
  /// The position in `graph->nodes()`, for side tables.
  size_t id = 0;

  /// Where along `axis` an operand of a concatenation begins. Only the last one's extent may vary.
  int64_t startOfPart(size_t operand) const;
};

/// A value that the graph gives a name and a purpose.
struct Result {
  enum class Role {
    Output,
    /// Shape [batch]: each sample's loss. Training minimises the mean.
    Loss,
    /// The value that the parameter `name` takes after a training step.
    Update,
    /// The data from which the trainer initialises the parameter `name`.
    Probe,
    /// What the layer labelled `name` yields, for cutting the net there.
    Layer,
    /// A scalar that is not zero if an index lay outside its table.
    Fault,
  };

  Role role = Role::Output;
  std::string name;
  Value value;
};

/// A pure function from inputs and parameters to results. Nodes never change once added, and each
/// comes after its operands; a pass makes a new graph (see rewrite.h).
class Graph {
public:
  explicit Graph(std::string name = {}, Sizes sizes = {});
  Graph(Graph&& other) noexcept;
  Graph& operator=(Graph&& other) noexcept;

  /// Appends a node that belongs to `origin`. Throws UserError if its types do not fit.
  Value add(Operation operation, std::vector<Value> operands = {});

  const std::vector<Value>& nodes() const { return nodes_; }
  /// In order of creation, which for inputs and labels is the order of arguments.
  std::vector<Value> nodesOf(Op op) const;
  std::vector<Result> resultsOf(Result::Role role) const;

  /// For each node, by id, the nodes that read it; one entry for each operand.
  std::vector<std::vector<Value>> users() const;

  std::string name;
  /// The bounds, for which memory is planned. Adding an input adds its sizes, without bounds.
  Sizes sizes;
  /// What must not be negative in any call (see sizes.h).
  std::vector<Extent> conditions;
  std::vector<Result> results;
  /// Given to each node that is added.
  Origin origin;

private:
  std::vector<std::unique_ptr<Node>> owned_;
  std::vector<Value> nodes_;
};

} // namespace nnc

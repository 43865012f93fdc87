#pragma once

#include "graph/graph.h"

#include <functional>
#include <map>

/// Recurrence: see Op::Scan.
namespace nnc {

/// Gives the next state. Its arguments belong to the body's graph, and so must all that it reads.
using Step = std::function<Value(Value state, const std::vector<Value>& slices,
                                 const std::vector<Value>& invariants)>;

/// The initial state and the state after each step, along a new first axis. A step gets each of the
/// `sequences` at its index along their first axis, and the `invariants` whole. Several states are
/// parts of one tensor.
Value scan(Value initial, const std::vector<Value>& sequences, const std::vector<Value>& invariants,
           const Step& step);

/// A Scan with this body, which has an argument for each operand.
Value scanWith(Graph body, std::vector<Value> operands, const Extent& steps);

/// `x` backwards along its first axis.
Value reversedSteps(Value x);

/// The inputs and parameters of a Scan's body: one for each operand, in order.
std::vector<Value> argumentsOf(const Graph& body);
Extent stepsOf(const Node& scan);
/// Whether a step gets only its slice of the operand.
bool isSequence(const Node& scan, size_t operand);

/// Adds the nodes of a body to another graph, as they are asked for. An argument may have the steps
/// as one more axis in front. So then has all that depends on it, which is thus computed for all
/// steps at once.
class BodyCopier {
public:
  explicit BodyCopier(Graph& graph) : graph_(graph) {}

  /// Has `copy` stand for an argument, or for any other node.
  void define(Value old, Value copy) { copies_[old->id] = copy; }
  Value operator[](Value old);

private:
  bool hasSteps(Value old) const { return copies_.at(old->id)->rank() > old->rank(); }
  Value copyOf(Value old) const;
  Value forAllSteps(Value old, std::vector<Value> operands, const Extent& steps) const;

  Graph& graph_;
  std::map<size_t, Value> copies_;
};

/// Throws UserError unless the node's body, operands and type fit together.
void checkScan(const Node& node);

} // namespace nnc

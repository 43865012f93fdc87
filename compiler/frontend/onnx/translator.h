#pragma once

#include "frontend/onnx/faults.h"
#include "frontend/onnx/operators.h"
#include "frontend/onnx/order.h"
#include "graph/growth_guard.h"

namespace nnc::onnx {

/// Adds nodes to a graph, with functions and decided branches expanded in place. After a fault it
/// goes on, to find the others.
class Translator {
public:
  Translator(const Model& model, Destination& destination, Faults& faults)
      : model_(model), destination_(destination), faults_(faults), growth_(destination.graph) {}

  /// Runs a step, and records its fault. Returns whether there was none.
  bool attempt(const std::string& place, const std::function<void()>& step);
  /// Afterwards, each of their outputs is defined or lost, unless it has given up.
  void addNodes(Scope& scope, const Needs& needs) { addNodes({.scope = scope}, needs); }
  bool hasGivenUp() const { return destination_.folder.isExhausted() || faults_.isFull(); }

private:
  /// Where nodes are being added.
  struct Frame {
    Scope& scope;
    /// Inside a function: what its call gives, and the inputs that the call leaves out.
    Attributes attributes;
    std::set<std::string> omitted;
    /// Goes before the names of nodes.
    std::string path;
    int depth = 0;
  };

  /// The node as it is meant in that place.
  static ModelNode resolved(const Frame& frame, const ModelNode& node);

  void addNodes(const Frame& frame, const Needs& needs);
  void addNode(const Frame& frame, const ModelNode& node, const Needs& needs);
  void addOperator(Scope& scope, const ModelNode& node, const Needs& needs);
  void addIf(const Frame& frame, const ModelNode& node, const Needs& needs);
  void addLoop(const Frame& frame, const ModelNode& node);
  void addCall(const Frame& frame, const ModelNode& node, const Function& function,
               const Needs& needs);
  /// Adds what the `wanted` outputs of `node`'s body need.
  void expand(const Frame& inner, const Body& body, const ModelNode& node,
              const std::vector<std::string>& wanted);
  /// Adds `body` in the frame `inner`, and makes its outputs those of `node` in `outer`.
  void addBody(const Frame& inner, const Body& body, Scope& outer, const ModelNode& node,
               const Needs& needs);

  const Model& model_;
  Destination& destination_;
  Faults& faults_;
  GrowthGuard growth_;
  size_t nodesExpanded_ = 0;
  /// Some exporters give several nodes one name, which then labels the first.
  std::set<std::string> labels_;
};

} // namespace nnc::onnx

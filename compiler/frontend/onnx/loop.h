#pragma once

#include "frontend/onnx/call.h"

namespace nnc::onnx {

/// A Scan or Loop node. Its body is first translated like a branch, as the first step, so it reads
/// outer tensors and weights as any node does. Those nodes are then the pattern for all steps.
class Loop {
public:
  /// Defines the body's inputs. This and `finish` throw UserError.
  Loop(Scope& outer, const ModelNode& node);

  const Body& body() const { return body_; }
  Scope& scope() { return scope_; }
  /// Defines the node's outputs, once the scope has the body's.
  void finish();

private:
  /// A value of the first step, and those of all steps along a new first axis.
  struct Variable {
    Value first;
    Value all;
  };

  void bindLoop();
  void bindScan();
  void expectPorts(size_t inputs, size_t outputs) const;
  Value bind(size_t port, Value first, DType type);
  void bindSequence(size_t port, Value all, DType type);

  Tensor result(size_t port);
  void yield(Value value, DType type);
  /// The ids of the sources and of all nodes that depend on them.
  std::set<size_t> dependents(const std::vector<Value>& sources) const;
  /// `x` for all steps at once, from the variables that it depends on.
  Value forAllSteps(Value x, const std::vector<Variable>& variables) const;
  /// Each state at the start and after every step.
  std::vector<Value> scanned(const std::vector<Value>& next) const;

  Call call_;
  const Body& body_;
  Scope scope_;
  const bool isScan_;
  const Origin origin_;
  const size_t outerResults_;
  Extent steps_;
  std::vector<Value> states_;
  std::vector<Variable> sequences_;
  /// The ids of the nodes that differ from step to step.
  std::set<size_t> changing_;
};

} // namespace nnc::onnx

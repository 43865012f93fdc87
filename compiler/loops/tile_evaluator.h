#pragma once

#include "loops/kernel_buffers.h"
#include "loops/kernel_builder.h"

namespace nnc::loops {

/// Emits the code that computes a stage at the points of one register tile. Inline nodes are
/// expanded point by point, and each point of each node only once. The stage's anchor is not: its
/// values come from reduction_loops.h.
class TileEvaluator {
public:
  /// An operand's element, and the tests for whether it is there at all.
  struct Read {
    Point point;
    std::vector<Guard> guards;
    bool isOutside = false;
  };

  TileEvaluator(KernelBuilder& builder, KernelBuffers& buffers, Value root)
      : builder_(builder), buffers_(buffers), root_(root) {}

  KernelBuilder& builder() { return builder_; }
  KernelBuffers& buffers() { return buffers_; }

  /// The points of the anchor that these points of the root need.
  std::vector<Point> pointsOf(Value anchor, std::vector<Point> points);
  void define(Value node, const Point& point, Register value) { known_[{node->id, point}] = value; }
  /// For a value that is loaded only when it is needed, so that it takes no register till then.
  void defineLater(Value node, const Point& point, const Access& place) {
    places_[{node->id, point}] = place;
  }
  /// A pool of the node then need not pass on NaN, which takes extra instructions.
  void assumeFinite(Value node) { finite_ = node; }

  Read locate(Value node, size_t operand, const Point& point);
  Register valueAt(Value node, const Point& point);
  Register operandAt(Value node, size_t operand, const Point& point);
  /// The operand's elements for all values of the node's last variable, as Dot takes them.
  Register termsAt(Value node, size_t operand, Point point);

  /// Runs `emit`, which opens a scope, and forgets the values made inside.
  void scoped(const std::function<void()>& emit);

private:
  bool isLoaded(Value node) const { return node != root_ && isBuffer(node); }
  Register load(Value node, const Point& point);
  Register compute(Value node, const Point& point);
  Register gather(Value node, const Point& point);
  Register computeUnrolled(Value node, const Point& point);

  KernelBuilder& builder_;
  KernelBuffers& buffers_;
  Value root_;
  Value finite_;
  std::map<std::pair<size_t, Point>, Register> known_;
  std::map<std::pair<size_t, Point>, Access> places_;
  /// By tensor and first element.
  std::map<std::pair<size_t, Point>, Register> knownTerms_;
};

/// `taps` with each combination of values for the given reduction variables.
std::vector<Point> allTaps(Value node, const Axes& variables, const Point& taps);

} // namespace nnc::loops

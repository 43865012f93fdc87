#include "loops/checked_tile.h"

#include "loops/element_access.h"
#include "loops/floor_test.h"
#include "loops/reduction_loops.h"

#include <algorithm>
#include <set>

namespace nnc::loops {
namespace {

/// Every vector unit has registers for this many exact sums.
constexpr int64_t kMostExactSums = 12;

/// A tile's points as a loop: those of the first step, which each step moves along an axis.
struct Steps {
  std::vector<Point> first;
  size_t axis = 0;
  int64_t size = 0;
  int64_t count = 1;
};

/// Cuts a tile across its first axis into equal steps, each of at most `most` points or one row.
Steps stepsOf(const std::vector<Point>& points, int64_t most) {
  for (size_t axis = 0; axis < points.front().size(); ++axis) {
    const Index span = points.back()[axis] - points.front()[axis];
    std::set<Index> rows;
    for (const Point& point : points)
      rows.insert(point[axis]);
    const int64_t count = std::ssize(rows);
    if (count == 1 || span != count - 1)
      continue;
    int64_t size = std::clamp<int64_t>(most * count / std::ssize(points), 1, count);
    while (count % size != 0)
      --size;
    Steps steps{points, axis, size, count / size};
    std::erase_if(steps.first, [&](const Point& point) {
      return (point[axis] - points.front()[axis]).constant() >= size;
    });
    return steps;
  }
  return {points};
}

/// The part of a tile that is tested, and computed again, as one.
class CheckedVector {
public:
  CheckedVector(KernelBuilder& builder, KernelBuffers& buffers, Value root,
                std::vector<Point> points)
      : builder_(builder), buffers_(buffers), root_(root), checked_(checkedOf(root)),
        points_(std::move(points)), estimates_(builder, buffers, root) {
    estimates_.assumeFinite(checked_); // Or else the test fails.
  }

  void emit(const ReductionSchedule& exact, int64_t registers) {
    // Storing each result at once frees its register, but a second try needs the same operands.
    const bool storesAtOnce = !overwritesOperand();
    for (const Point& point : points_) {
      addEstimatesFor(point);
      if (storesAtOnce)
        store(estimates_, {point});
    }
    const Register allBits = builder_.constant(-1, DType::I32);
    const Register passed = passesTests(allBits);
    if (!storesAtOnce)
      builder_.ifNonZero(passed, [&] { store(estimates_, points_); });
    builder_.ifNonZero(builder_.compute(Opcode::Xor, {passed, allBits}),
                       [&] { storeExact(exact, registers); });
  }

private:
  Value exactSums() const { return checked_->operands[checked::kExact]; }

  /// As an update does its parameter.
  bool overwritesOperand() {
    for (const Value node : joined(nodesOfStage(root_), {exactSums()}))
      for (const Value operand : node->operands)
        if (operand->op == Op::Param && buffers_.bufferOf(operand) == buffers_.bufferOf(root_))
          return true;
    return false;
  }

  /// Puts the estimates that one point of the root needs in their places, and into their tests.
  void addEstimatesFor(const Point& ofRoot) {
    for (const Point& point : estimates_.pointsOf(checked_, {ofRoot})) {
      const Register estimate = estimates_.operandAt(checked_, checked::kEstimate, point);
      estimates_.define(checked_, point, estimate);
      std::optional<Register> bias;
      if (checked_->operands[checked::kBias]->splat() != 0)
        bias = estimates_.operandAt(checked_, checked::kBias, point);
      const Register floor = estimates_.operandAt(checked_, checked::kFloor, point);
      int64_t lanes = 1;
      for (const Index& index : point)
        lanes = std::max(lanes, builder_.space().lanesOf(index));
      // A pixel past the end has too few terms to pass, so the tile's first stands in for it.
      const auto [first, isFirst] = firstEstimates_.try_emplace(floor, estimate);
      if (isFirst)
        tests_.try_emplace(floor, builder_,
                           unlessPastEnd(builder_, checked_, point, floor, builder_.constant(0)),
                           lanes);
      tests_.at(floor).addPixel(unlessPastEnd(builder_, checked_, point, estimate, first->second),
                                bias);
    }
  }

  /// `ifSo` in every lane, or else 0.
  Register passesTests(Register ifSo) {
    Register passed = ifSo;
    for (auto& [floor, test] : tests_)
      passed = test.require(passed);
    for (int64_t width = builder_.lanes() / 2; width > 0; width /= 2) {
      const Register distance = builder_.constant(static_cast<double>(width), DType::I32);
      const Register other = builder_.compute(Opcode::SwapLanes, {passed, distance});
      passed = builder_.compute(Opcode::And, {passed, other});
    }
    return passed;
  }

  /// In a loop over rows, which keeps the code small and the sums in registers.
  void storeExact(const ReductionSchedule& schedule, int64_t registers) {
    const auto sums = std::max<int64_t>(std::ssize(estimates_.pointsOf(checked_, points_)), 1);
    Steps steps = stepsOf(points_, kMostExactSums * std::ssize(points_) / sums);
    builder_.loop(steps.count, [&](const Index& step) {
      for (Point& point : steps.first)
        point[steps.axis] = point[steps.axis] + step * steps.size;
      TileEvaluator tile(builder_, buffers_, root_);
      emitReductionLoops(tile, exactSums(), tile.pointsOf(checked_, steps.first), {}, schedule, {},
                         registers);
      store(tile, steps.first);
    });
  }

  void store(TileEvaluator& tile, const std::vector<Point>& points) {
    for (const Point& point : points)
      storeElement(builder_, buffers_, root_, point, tile.valueAt(root_, point));
  }

  KernelBuilder& builder_;
  KernelBuffers& buffers_;
  Value root_;
  Value checked_;
  std::vector<Point> points_;
  TileEvaluator estimates_;
  /// By floor. Under a dilation, several of Winograd's tiles interleave.
  std::map<Register, FloorTest> tests_;
  std::map<Register, Register> firstEstimates_;
};

} // namespace

void emitCheckedTile(KernelBuilder& builder, KernelBuffers& buffers, Value root,
                     const std::vector<Point>& points, std::optional<size_t> laneAxis,
                     const ReductionSchedule& exact, int64_t registers) {
  // Each vector is judged alone, because how many a tile has may depend on the number of threads.
  std::map<Index, std::vector<Point>> vectors;
  for (const Point& point : points)
    vectors[laneAxis ? point[*laneAxis] : 0].push_back(point);
  for (auto& [position, ofVector] : vectors)
    CheckedVector(builder, buffers, root, std::move(ofVector)).emit(exact, registers);
}

} // namespace nnc::loops

#include "loops/reduction_loops.h"

#include "loops/element_access.h"
#include "loops/nonzero_rows.h"
#include "loops/vector_math.h"

#include <algorithm>

namespace nnc::loops {
namespace {

Index countOf(KernelBuilder& builder, Value node, size_t variable) {
  return node->reduction[variable] == kBatch ? builder.extent(kBatch)
                                             : plannedReduction(node)[variable];
}

class ReductionLoops {
public:
  ReductionLoops(TileEvaluator& tile, Value node, std::vector<Point> points, const Lanes& lanes,
                 const ReductionSchedule& schedule, TileOfPanel tileOfPanel, int64_t registers)
      : tile_(tile), builder_(tile.builder()), node_(node), points_(std::move(points)),
        lanes_(lanes), schedule_(schedule), order_(schedule.order),
        tileOfPanel_(std::move(tileOfPanel)), registers_(registers), taps_(node->reduction.size()) {
  }

  void emit() {
    const Accumulators totals = newAccumulators();
    if (schedule_.skipsZeros)
      emitSkippingLoop(totals);
    else if (tileOfPanel_.part)
      emitSteps(0, tileOfPanel_.part->span, totals);
    else
      emitLoop(0, totals);
    for (size_t i = 0; i < points_.size(); ++i)
      tile_.define(node_, points_[i],
                   lanes_.reductionVariable ? emitAcrossLanes(builder_, node_->combiner, totals[i])
                                            : totals[i]);
  }

private:
  using Accumulators = std::vector<Register>;

  Accumulators newAccumulators() {
    const Register neutral = builder_.constant(node_->outsideValue(), node_->dtype);
    if (2 * std::ssize(points_) > registers_)
      builder_.freeRegisters();
    Accumulators totals(points_.size());
    std::ranges::generate(totals, [&] { return builder_.accumulator(neutral); });
    return totals;
  }

  void emitPartialSum(const Accumulators& totals,
                      const std::function<void(const Accumulators&)>& emit) {
    const Accumulators parts = newAccumulators();
    emit(parts);
    for (size_t i = 0; i < totals.size(); ++i)
      builder_.update(totals[i], opcodeOf(node_->combiner), {totals[i], parts[i]});
  }

  void emitLoop(size_t depth, const Accumulators& totals) {
    if (depth == order_.loops.size()) {
      emitStep(totals);
      return;
    }
    const size_t variable = order_.loops[depth];
    const int64_t part = partOfLoop(node_, order_, depth, widthOf(variable));
    if (part >= plannedReduction(node_)[variable]) {
      emitSteps(depth, {0, countOf(builder_, node_, variable)}, totals);
      return;
    }
    forEachPart(builder_, node_, variable, part, [&](const IndexSpan& span) {
      emitPartialSum(totals, [&](const Accumulators& parts) { emitSteps(depth, span, parts); });
    });
  }

  int64_t widthOf(size_t variable) const {
    return variable == lanes_.reductionVariable ? builder_.lanes() : 1;
  }

  void emitSteps(size_t depth, const IndexSpan& span, const Accumulators& totals) {
    const size_t variable = order_.loops[depth];
    const int64_t width = widthOf(variable);
    const Extent& extent = node_->reduction[variable];
    if (depth + 1 == order_.loops.size() && span.count.isConstant() && extent.isFixed() &&
        isTightLoop()) {
      emitUnrolledSteps(variable, span.start, span.count, totals);
      return;
    }
    const Index needed = neededOf(builder_, span, extent);
    builder_.forNeededPieces(span.count, needed, width, [&](const Index& step, const Index& lanes) {
      taps_[variable] = span.start + step * width + builder_.space().lane(lanes.constant());
      if (width > 1)
        activeLanes_ = lanes.constant();
      tile_.scoped([&] { emitLoop(depth + 1, totals); });
    });
  }

  /// With just enough accumulators to hide their latency, a product never makes up a cycle that it
  /// has lost to the loop's own instructions.
  bool isTightLoop() const {
    constexpr int64_t kTightAccumulators = 8;
    return schedule_.broadcasts && order_.unrolled.empty() && node_->storage != Storage::OnDemand &&
           std::ssize(points_) == kTightAccumulators;
  }

  void emitUnrolledSteps(size_t variable, const Index& start, const Index& count,
                         const Accumulators& totals) {
    constexpr int64_t kUnrolledSteps = 4;
    builder_.forEachPiece(count, kUnrolledSteps, [&](const Index& number, const Index& steps) {
      for (int64_t step = 0; step < steps.constant(); ++step) {
        taps_[variable] = start + number * kUnrolledSteps + step;
        tile_.scoped([&] { emitStep(totals); });
      }
    });
  }

  void emitStep(const Accumulators& totals) {
    const std::vector<Point> unrolled = allTaps(node_, order_.unrolled, taps_);
    if (!schedule_.broadcasts) {
      accumulate(unrolled, totals);
      return;
    }
    for (const Point& taps : unrolled) {
      prefetchOperands(tile_, node_, points_, taps, schedule_, tileOfPanel_);
      accumulate({taps}, totals);
    }
  }

  void accumulate(const std::vector<Point>& steps, const Accumulators& totals) {
    // In the order of the first operand's elements, so that each is soon done with.
    std::multimap<Point, std::pair<Point, Register>> byElement;
    for (const Point& taps : steps) {
      for (size_t i = 0; i < totals.size(); ++i) {
        const Point point = joined(points_[i], taps);
        byElement.emplace(operandPoint(builder_.space(), node_, 0, point),
                          std::pair(point, totals[i]));
      }
    }
    for (const auto& [element, term] : byElement)
      addTerm(term.first, term.second);
  }

  void emitSkippingLoop(const Accumulators& totals) {
    IndexSpace& space = builder_.space();
    const Value panels = node_->operands[1];
    const Axes variables = joined(order_.loops, order_.unrolled);
    const auto multiply = [&](const std::vector<Row>& rows) {
      for (size_t i = 0; i < totals.size(); ++i) {
        const auto [buffer, offset] =
            tile_.buffers().access(panels, tile_.locate(node_, 1, joined(points_[i], taps_)).point);
        // Summed apart, the rows leave the long sum fewer terms to round.
        std::optional<Register> sum;
        for (const Row& row : rows) {
          const Register weights = widened(
              builder_.load({buffer, offset + row.number * panels->layout.panel->size}, true));
          sum = sum ? builder_.compute(Opcode::MulAdd, {row.factor, weights, *sum})
                    : builder_.compute(Opcode::Mul, {row.factor, weights});
        }
        builder_.update(totals[i], Opcode::Add, {totals[i], *sum});
      }
    };
    const auto factorOf = [&](const Index& row) {
      const Point digits = space.unflatten(row, pick(plannedReduction(node_), variables));
      Point taps = taps_;
      for (size_t i = 0; i < variables.size(); ++i)
        taps[variables[i]] = digits[i];
      return tile_.operandAt(node_, 0, joined(points_[0], taps));
    };
    tile_.scoped([&] { forNonZeroRows(builder_, termsInSample(node_), factorOf, multiply); });
  }

  Register widened(Register factor) {
    return emitElementwise(builder_, Op::Cast, {factor}, node_->dtype);
  }

  void addTerm(const Point& point, Register total) {
    if (schedule_.dot) {
      const Register left = tile_.termsAt(node_, 0, point);
      const Register right = tile_.termsAt(node_, 1, point);
      builder_.update(total, Opcode::Copy, builder_.dot(*schedule_.dot, {left}, {right}, {total}));
      return;
    }
    std::vector<Register> factors;
    for (size_t i = 0; i < node_->operands.size(); ++i) {
      const Register factor = tile_.operandAt(node_, i, point);
      factors.push_back(hasNarrowOperands(node_) ? widened(factor) : factor);
      if (activeLanes_ != 0 && activeLanes_ != builder_.lanes()) {
        const Register active =
            builder_.within(builder_.space().lane(builder_.lanes()), {0, activeLanes_ - 1});
        const Register neutral = builder_.constant(node_->outsideValue(), node_->dtype);
        factors.back() = builder_.compute(Opcode::Select, {active, factors.back(), neutral});
      }
      if (const auto along = lanes_.reductionVariable; along && !node_->reduction[*along].isFixed())
        factors.back() = builder_.select(
            builder_.before(taps_[*along], builder_.extent(node_->reduction[*along])),
            factors.back(), builder_.constant(node_->outsideValue(), node_->dtype));
    }
    if (node_->op == Op::Contract)
      builder_.update(total, Opcode::MulAdd, {factors[0], factors[1], total});
    else
      builder_.update(total, opcodeOf(node_->combiner), {total, factors[0]});
  }

  TileEvaluator& tile_;
  KernelBuilder& builder_;
  Value node_;
  std::vector<Point> points_;
  Lanes lanes_;
  const ReductionSchedule& schedule_;
  const ReductionOrder& order_;
  TileOfPanel tileOfPanel_;
  int64_t registers_;
  /// The current value of each reduction variable.
  Point taps_;
  /// If lanes run along the reduction: how many of them count in this step.
  int64_t activeLanes_ = 0;
};

} // namespace

void forEachPart(KernelBuilder& builder, Value anchor, size_t variable, int64_t size,
                 const std::function<void(const IndexSpan&)>& body) {
  builder.forNeededPieces(
      countOf(builder, anchor, variable), builder.extent(anchor->reduction[variable]), size,
      [&](const Index& number, const Index& count) { body({number * size, count}); });
}

void emitReductionLoops(TileEvaluator& tile, Value anchor, std::vector<Point> points,
                        const Lanes& lanes, const ReductionSchedule& schedule,
                        const TileOfPanel& tileOfPanel, int64_t registers) {
  ReductionLoops(tile, anchor, std::move(points), lanes, schedule, tileOfPanel, registers).emit();
}

} // namespace nnc::loops

#include "passes/stream.h"

#include "graph/access.h"
#include "graph/build.h"
#include "graph/factor_axes.h"
#include "graph/rewrite.h"
#include "graph/scan.h"
#include "graph/sizes.h"
#include "passes/stream_memory.h"
#include "support/error.h"

#include <algorithm>
#include <numeric>

namespace nnc {
namespace {

/// Longer than the reach of any network's windows.
constexpr int64_t kManySteps = int64_t{1} << 24;

/// After how many steps an extent has always grown by the same.
int64_t periodOf(const Extent& extent) {
  struct Periods {
    static int64_t number(int64_t /*value*/) { return 1; }
    static int64_t size(const std::string& /*name*/) { return 1; }
    static int64_t add(int64_t left, int64_t right) { return std::lcm(left, right); }
    static int64_t multiply(int64_t left, int64_t right) { return std::lcm(left, right); }
    static int64_t floorDiv(int64_t period, int64_t by) { return checkedMul(period, by); }
    static int64_t negativePart(int64_t period) { return period; }
  };
  return extent.computeWith(Periods());
}

int64_t stepOf(const Graph& graph, const std::string& size) {
  int64_t step = 1;
  for (const Value node : graph.nodes())
    for (const Extent& extent : node->shape)
      if (extent.dependsOn(size))
        step = std::lcm(step, periodOf(extent));
  return step;
}

[[noreturn]] void failNeedingAll() {
  fail("it needs the whole sequence");
}

class Streamer {
public:
  Streamer(const Graph& whole, const std::string& size)
      : whole_(whole), size_(size), step_(stepOf(whole, size)),
        steps_(floorDiv(Extent::ofSize(size), step_)), graph_(whole.name, whole.sizes),
        memory_(graph_, steps_), copies_(whole.nodes().size()), overruns_(copies_.size()) {}

  Streamed run() && {
    if (const int64_t bound = whole_.sizes[size_]; bound < step_)
      fail("a piece is a multiple of {} steps, but --max allows {} only {}", step_, size_, bound);
    copyConditions();
    for (const Value node : whole_.nodes())
      blaming(node, [&] { add(node); });
    const int64_t delay = addOutputs();
    if (memory_.states().empty()) // Callers count on there being a state.
      memory_.remember({kBatch}, DType::I32, std::identity());
    return {pruned(graph_), memory_.states(), {size_, step_, delay}};
  }

private:
  /// How a time axis grows: by `perStep` with each least piece, and it is `shortfall` short of
  /// that.
  struct Rate {
    int64_t perStep;
    int64_t shortfall;
  };

  /// For a long sequence, in terms of its number of least pieces past `kManySteps`.
  Extent whenLong(const Extent& extent) const {
    return extent.substitute({{size_, (Extent::ofSize(size_) + kManySteps) * step_}});
  }

  Rate rateOf(const Extent& extent) const {
    const Extent length = whenLong(extent);
    const Extent start = length.substitute({{size_, 0}});
    const std::optional<Extent> slope = exactQuotient(length - start, Extent::ofSize(size_));
    if (!slope || !slope->isFixed() || !start.isFixed() || slope->fixed() < 1)
      fail("its axis of {} does not grow evenly with {}", toString(extent), size_);
    return {slope->fixed(), slope->fixed() * kManySteps - start.fixed()};
  }

  bool isTime(const Extent& extent) const { return extent.dependsOn(size_); }
  size_t timeAxisOf(const Shape& shape) const {
    return std::ranges::find_if(shape, [&](const Extent& n) { return isTime(n); }) - shape.begin();
  }
  bool isStreamed(Value old) const { return timeAxisOf(old->shape) < old->rank(); }

  /// The node's shape, with `length` along time; by default that of a piece.
  Shape shapeOf(Value old, std::optional<Extent> length = {}) const {
    Shape shape = old->shape;
    Extent& time = shape[timeAxisOf(shape)];
    time = length ? *length : steps_ * rateOf(time).perStep;
    return shape;
  }

  void blaming(Value node, const std::function<void()>& work) {
    graph_.origin = node->origin;
    try {
      work();
    } catch (const UserError& error) {
      const auto& [label, kind, line] = node->origin;
      fail("cannot stream {}{}{} along {}: {}", label.empty() ? "" : label + ": ",
           kind.empty() ? infoOf(node->op).name : kind,
           line == 0 ? "" : fmt::format(" (line {})", line), size_, error.what());
    }
  }

  /// A piece may be shorter than any sequence that the layers take.
  void copyConditions() {
    for (const Extent& condition : whole_.conditions) {
      if (!isTime(condition))
        graph_.conditions.push_back(condition);
      else if (!isAlwaysAtMost(0, whenLong(condition)))
        fail("cannot stream along {}: the layers need {} >= 0", size_, toString(condition));
    }
  }

  void add(Value old) {
    const auto streams = [&](Value x) { return isStreamed(x); };
    if (isTime(old->extent) || timeAxisOf(old->reduction) < old->reduction.size() ||
        std::ranges::count_if(old->shape, [&](const Extent& n) { return isTime(n); }) > 1 ||
        (!isStreamed(old) && std::ranges::any_of(old->operands, streams)))
      failNeedingAll();
    if (!isStreamed(old)) {
      copies_[old->id] = {graph_.add(*old, operandsOf(old, &Piece::value))};
      return;
    }
    // A tensor that ends early is held back, so that what reads it cannot see past its end.
    const int64_t shortfall = rateOf(old->shape[timeAxisOf(old->shape)]).shortfall;
    const Piece piece = pieceOf(old);
    copies_[old->id] = piece.delay < shortfall ? memory_.delayed(piece, shortfall) : piece;
    if (piece.delay <= shortfall)
      return;
    const auto cause =
        std::ranges::find_if(old->operands, [&](Value x) { return overrunOf(x) != Value(); });
    overruns_[old->id] = cause == old->operands.end() ? old : overrunOf(*cause);
  }

  Value overrunOf(Value old) const { return overruns_[old->id]; }

  /// The copies of the operands; of those that are streamed, this part.
  std::vector<Value> operandsOf(Value old, Value Piece::* part) const {
    std::vector<Value> operands = old->operands;
    for (Value& operand : operands)
      operand = copies_[operand->id].*(isStreamed(operand) ? part : &Piece::value);
    return operands;
  }

  Value addLike(Value old, Shape shape, std::vector<Value> operands) {
    Operation operation = *old;
    operation.shape = std::move(shape);
    return graph_.add(std::move(operation), std::move(operands));
  }

  Piece pieceOf(Value old) {
    const size_t axis = timeAxisOf(old->shape);
    switch (old->op) {
    case Op::Input:
      return {conformed(graph_.add(*old), shapeOf(old)), axis};
    case Op::Reshape:
      return reshaped(old, axis);
    case Op::Scan:
      return scanned(old);
    case Op::Concat:
      return old->axis == axis ? prefixed(old, axis) : stepByStep(old, axis);
    case Op::Iota:
    case Op::Scatter:
      if (old->axis == axis)
        fail("it depends on the position in the sequence");
      return stepByStep(old, axis);
    case Op::Gather:
      if (isTime(old->operands[0]->shape[old->axis]))
        failNeedingAll();
      return stepByStep(old, axis);
    default:
      if (old->maps.empty())
        return stepByStep(old, axis);
      return isShift(old, axis) ? shifted(old, axis) : windowed(old, axis);
    }
  }

  /// Gives the streamed operands one delay, and prefixes of one length or none.
  std::pair<std::vector<Piece>, Piece> aligned(Value old) {
    std::vector<Piece> pieces;
    std::optional<Piece> latest;
    bool areAlike = true;
    for (const Value operand : old->operands) {
      const Piece& piece = pieces.emplace_back(copies_[operand->id]);
      if (!isStreamed(operand))
        continue;
      areAlike &= !latest ||
                  (piece.delay == latest->delay && piece.prefixLength() == latest->prefixLength());
      latest = latest && latest->delay >= piece.delay ? latest : piece;
    }
    if (areAlike)
      return {pieces, latest.value_or(Piece())};
    const int64_t delay = std::max<int64_t>(latest->delay, 0);
    for (size_t i = 0; i < pieces.size(); ++i)
      if (isStreamed(old->operands[i]))
        pieces[i] = memory_.delayed(pieces[i], delay);
    return {pieces, {.delay = delay}};
  }

  /// For an op that treats each step apart.
  Piece stepByStep(Value old, size_t axis) {
    const auto [pieces, common] = aligned(old);
    std::vector<Value> operands(pieces.size());
    std::ranges::transform(pieces, operands.begin(), &Piece::value);
    return {addLike(old, shapeOf(old), operands), axis, common.delay,
            common.prefix
                ? addLike(old, shapeOf(old, common.prefixLength()), operandsOf(old, &Piece::prefix))
                : Value()};
  }

  Piece reshaped(Value old, size_t axis) {
    const Value operand = old->operands[0];
    Piece piece = copies_[operand->id];
    for (const ReshapeGroup& group : reshapeGroups(operand->shape, old->shape))
      if ((group.from[0] == piece.axis) != (group.to[0] == axis) ||
          std::count(group.from.begin() + 1, group.from.end(), piece.axis) != 0)
        failNeedingAll();
    // Steps that are merged have to arrive together.
    const int64_t from = rateOf(operand->shape[piece.axis]).perStep;
    const int64_t to = rateOf(old->shape[axis]).perStep;
    if (from != to)
      piece = memory_.delayed(
          piece, roundUp(std::max<int64_t>(piece.delay, 0), from / std::gcd(from, to)));
    return {reshape(piece.value, shapeOf(old)), axis, piece.delay * to / from,
            piece.prefix ? reshape(piece.prefix, shapeOf(old, piece.prefixLength())) : Value()};
  }

  Piece prefixed(Value old, size_t axis) {
    Piece piece = copies_[old->operands.back()->id];
    std::vector<Value> parts = operandsOf(old, &Piece::prefix);
    std::erase(parts, Value());
    piece.prefix = concat(parts, axis);
    piece.delay -= old->startOfPart(old->operands.size() - 1);
    return piece;
  }

  /// Whether it is a view that only moves the steps.
  bool isShift(Value old, size_t axis) const {
    const Value operand = old->operands[0];
    if (old->op != Op::View || !isStreamed(operand) || !isUsedOnce(old->maps[0], axis))
      return false;
    const Affine& index = old->maps[0][timeAxisOf(operand->shape)];
    return (index - index.constant()).asVariable() == axis &&
           shapeOf(old)[axis] == copies_[operand->id].length();
  }

  /// Needs no state. Padding at the start becomes a prefix.
  Piece shifted(Value old, size_t axis) {
    const Piece& from = copies_[old->operands[0]->id];
    IndexMap map = old->maps[0];
    const int64_t offset = map[from.axis].constant();
    Piece piece{.axis = axis, .delay = from.delay + offset};
    if (const int64_t early = from.prefixLength() - offset; early > 0)
      piece.prefix = from.prefix ? view(from.prefix, shapeOf(old, early), map, old->fill)
                                 : constant(graph_, shapeOf(old, early), {old->fill}, old->dtype);
    map[from.axis] = map[from.axis] - offset;
    piece.value = view(from.value, shapeOf(old), map, old->fill);
    return piece;
  }

  /// Along time, element `i` of a node reads those from `stride * i + taps.low` to `taps.high`.
  struct Window {
    int64_t stride;
    Interval taps;
  };

  std::optional<Window> windowOf(Value old, size_t operand, size_t axis) const {
    const IndexMap& map = old->maps[operand];
    if (!isStreamed(old->operands[operand])) {
      if (dependsOn(map, axis))
        fail("it depends on the position in the sequence");
      return std::nullopt;
    }
    const Piece& piece = copies_[old->operands[operand]->id];
    const int64_t stride = map[piece.axis].coefficient(axis);
    if (!isUsedOnce(map, axis) || shapeOf(old)[axis] * stride != piece.length())
      failNeedingAll();
    Shape domain = old->domain();
    for (size_t variable = 0; variable < domain.size(); ++variable)
      if (variable == axis || map[piece.axis].coefficient(variable) == 0)
        domain[variable] = 1;
    return Window{stride, map[piece.axis].range(fixed(domain))};
  }

  Piece windowed(Value old, size_t axis) {
    // A result is due once the last step of its window is there.
    int64_t delay = 0;
    for (size_t i = 0; i < old->operands.size(); ++i)
      if (const std::optional<Window> window = windowOf(old, i, axis))
        delay = std::max(delay, floorDiv(window->taps.high + copies_[old->operands[i]->id].delay,
                                         window->stride));
    Operation operation = *old;
    operation.shape = shapeOf(old);
    std::vector<Value> operands = operandsOf(old, &Piece::value);
    for (size_t i = 0; i < operands.size(); ++i) {
      const std::optional<Window> window = windowOf(old, i, axis);
      if (!window)
        continue;
      const Piece& piece = copies_[old->operands[i]->id];
      const int64_t shift = piece.delay - window->stride * delay;
      const int64_t history = std::max<int64_t>(-shift - window->taps.low, 0);
      operands[i] = memory_.withHistory(piece, history, window->taps.low, old->outsideValue());
      operation.maps[i][piece.axis] = operation.maps[i][piece.axis] + (shift + history);
    }
    return {graph_.add(std::move(operation), std::move(operands)), axis, delay};
  }

  /// The initial state is the prefix of the states after each step.
  Piece scanned(Value old) {
    auto [pieces, common] = aligned(old);
    const int64_t delay = std::max<int64_t>(common.delay, 0);
    std::vector<Value> operands;
    Piece clock;
    for (size_t i = 0; i < pieces.size(); ++i) {
      if (isStreamed(old->operands[i]) != isSequence(*old, i) || pieces[i].axis != 0)
        failNeedingAll();
      operands.push_back(isSequence(*old, i) ? (clock = memory_.delayed(pieces[i], delay)).value
                                             : pieces[i].value);
    }
    const Value initial = operands[0];
    const Extent steps = clock.length();
    // The index of each step, in a shape that broadcasts to the states'.
    const auto indices = [&] {
      return memory_.indicesOf({broadcastTo(initial, joined({steps}, initial->shape)), 0, delay});
    };
    Value states;
    batchAxisOf(initial->shape);
    memory_.remember(initial->shape, initial->dtype, [&](Value last) {
      operands[0] = last;
      if (initial->splat() != 0) {
        const Value first = slice(indices(), 0, 0, 1);
        const Shape shape(first->shape.begin() + 1, first->shape.end());
        operands[0] =
            select(equal(reshape(first, shape), static_cast<double>(-delay)), initial, last);
      }
      states = delay == 0 ? scanWith(pruned(*old->body), operands, steps)
                          : scanFromStart(*old->body, operands, indices());
      return reshape(slice(states, 0, steps, 1), last->shape);
    });
    return {slice(states, 0, 1, steps), 0, delay - 1,
            reshape(initial, joined({1}, initial->shape))};
  }

  /// A Scan that keeps its state through the steps whose index is negative.
  static Value scanFromStart(const Graph& body, std::vector<Value> operands, Value indices) {
    Graph waiting = pruned(body);
    const Value index =
        input(waiting, "index", {indices->shape.begin() + 1, indices->shape.end()}, indices->dtype);
    Value& next = waiting.results[0].value;
    next = select(less(index, 0), argumentsOf(waiting)[0], next);
    operands.push_back(indices);
    return scanWith(pruned(waiting), std::move(operands), indices->shape[0]);
  }

  /// Returns their common delay.
  int64_t addOutputs() {
    int64_t delay = 0;
    for (const Result& result : whole_.results) {
      if (const Value culprit = overrunOf(result.value))
        blaming(culprit, [] { fail("it pads the end of the sequence"); });
      if (copies_[result.value->id].delay < 0)
        blaming(result.value, [] { fail("its result is longer than the sequence"); });
      delay = std::max(delay, copies_[result.value->id].delay);
    }
    std::vector<Result> outputs = whole_.results;
    for (Result& output : outputs) {
      const Value old = output.value;
      blaming(old, [&] {
        const Piece& piece = copies_[old->id];
        output.value = isStreamed(old)
                           ? memory_.withHistory(memory_.delayed(piece, delay), 0, -delay, 0)
                           : piece.value;
      });
    }
    graph_.results = joined(outputs, graph_.results);
    return delay;
  }

  const Graph& whole_;
  std::string size_;
  int64_t step_;
  /// How many least pieces a call takes.
  Extent steps_;
  Graph graph_;
  StreamMemory memory_;
  // Both by the id of an old node. One without a time axis has only a value.
  std::vector<Piece> copies_;
  /// If the node's last elements need steps past the end: the first node for which that holds.
  std::vector<Value> overruns_;
};

} // namespace

Streamed stream(const Graph& graph, const std::string& size) {
  return Streamer(factorAxes(graph), size).run();
}

} // namespace nnc

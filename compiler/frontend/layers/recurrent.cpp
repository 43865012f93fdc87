#include "frontend/layers/recurrent.h"

#include "frontend/layers/axes.h"
#include "frontend/layers/linear.h"
#include "graph/lookup.h"
#include "graph/scan.h"
#include "support/error.h"

namespace nnc {
namespace {

using Kind = RecurrentCell::Kind;

/// One of the runs of `width` elements along the last axis.
Value blockOf(Value x, int64_t block, int64_t width) {
  return slice(x, x->rank() - 1, block * width, width);
}

/// One step, in the body of the scan. An LSTM's state is its hidden state and then its memory.
class CellStep {
public:
  /// `projected` is the product of the step's input, with its bias.
  CellStep(const RecurrentCell& cell, const RecurrentWeights& weights, Value projected)
      : cell_(cell), weights_(weights), projected_(projected),
        width_(weights.hidden->shape[1].fixed()) {}

  Value next(Value state) const {
    if (cell_.kind == Kind::Plain)
      return cell_.ofCandidate(projected_ + recurrentProduct(state));
    return cell_.kind == Kind::Gru ? gru(state) : lstm(state);
  }

private:
  Value recurrentProduct(Value hidden) const {
    return linear(hidden, weights_.hidden, weights_.hiddenBias);
  }
  Value gateOf(Value all, size_t gate) const { return blockOf(all, cell_.blocks[gate], width_); }

  /// The product with the rows of just one gate.
  Value recurrentProduct(Value hidden, size_t gate) const {
    const Value rows = slice(weights_.hidden, 0, cell_.blocks[gate] * width_, width_);
    return linear(hidden, rows, weights_.hiddenBias ? gateOf(weights_.hiddenBias, gate) : Value());
  }

  Value gru(Value hidden) const {
    constexpr size_t kReset = 0, kUpdate = 1, kNew = 2;
    const Value products = cell_.resetsProduct ? recurrentProduct(hidden) : Value();
    const auto recurrent = [&](size_t gate) {
      return products ? gateOf(products, gate) : recurrentProduct(hidden, gate);
    };
    const Value reset = cell_.ofGates(gateOf(projected_, kReset) + recurrent(kReset));
    const Value update = cell_.ofGates(gateOf(projected_, kUpdate) + recurrent(kUpdate));
    const Value remembered =
        products ? reset * recurrent(kNew) : recurrentProduct(reset * hidden, kNew);
    return (1 - update) * cell_.ofCandidate(gateOf(projected_, kNew) + remembered) +
           update * hidden;
  }

  Value lstm(Value state) const {
    constexpr size_t kInput = 0, kForget = 1, kCell = 2, kOutput = 3;
    const Value sums = projected_ + recurrentProduct(blockOf(state, 0, width_));
    const auto opening = [&](size_t gate, int64_t peephole, Value memory) {
      const Value sum = gateOf(sums, gate);
      return cell_.ofGates(
          weights_.peepholes ? sum + blockOf(weights_.peepholes, peephole, width_) * memory : sum);
    };
    const Value old = blockOf(state, 1, width_);
    const Value taken = opening(kInput, 0, old);
    const Value kept = cell_.couplesGates ? 1 - taken : opening(kForget, 2, old);
    const Value memory = kept * old + taken * cell_.ofCandidate(gateOf(sums, kCell));
    return concat({opening(kOutput, 1, memory) * cell_.ofMemory(memory), memory}, 1);
  }

  const RecurrentCell& cell_;
  const RecurrentWeights& weights_;
  Value projected_;
  int64_t width_;
};

void checkWeights(Value x, const RecurrentCell& cell, const RecurrentWeights& weights) {
  if (x->rank() != 3)
    fail("expected a batch of sequences of vectors, but the input is {}", toString(x->shape));
  const Shape& hidden = weights.hidden->shape;
  if (hidden.size() != 2 || hidden[0] != hidden[1] * cell.gateCount() ||
      weights.input->rank() != 2 || weights.input->shape[0] != hidden[0])
    fail("weights of shapes {} and {} are not those of {} gates", toString(weights.input->shape),
         toString(hidden), cell.gateCount());
}

} // namespace

int64_t RecurrentCell::gateCount() const {
  if (kind == Kind::Plain)
    return 1;
  return kind == Kind::Gru ? 3 : 4;
}

Recurrence recur(Value x, const RecurrentCell& cell, const RecurrentWeights& weights,
                 Direction direction, const RecurrentState& start, Value lengths) {
  checkWeights(x, cell, weights);
  const Extent steps = x->shape[0];
  const int64_t width = weights.hidden->shape[1].fixed();
  const auto inOrder = [&](Value sequence) {
    return direction == Direction::Forward ? sequence : reversedSteps(sequence);
  };
  const auto orZeros = [&, shape = Shape{x->shape[1], width}](Value part) {
    return part ? conformed(part, shape) : broadcastTo(scalarLike(x, 0), shape);
  };
  const bool hasMemory = cell.kind == Kind::Lstm;
  const Value initial =
      hasMemory ? concat({orZeros(start.hidden), orZeros(start.memory)}, 1) : orZeros(start.hidden);

  std::vector<Value> sequences = {inOrder(linear(x, weights.input, weights.inputBias))};
  Value isActive;
  if (lengths) {
    const Value checked = checkedIndices(conformed(lengths, {x->shape[1]}), steps + 1);
    isActive = less(positionsAlong(x, 0), withNewAxes(checked, 1));
    sequences.push_back(inOrder(isActive));
  }
  std::vector<Value> invariants = {weights.hidden, weights.hiddenBias, weights.peepholes};
  std::erase(invariants, Value());

  const Value states = scan(
      initial, sequences, invariants, [&](Value state, const auto& slices, const auto& wholes) {
        const RecurrentWeights inBody{.hidden = wholes[0],
                                      .hiddenBias = weights.hiddenBias ? wholes[1] : Value(),
                                      .peepholes = weights.peepholes ? wholes.back() : Value()};
        const Value next = CellStep(cell, inBody, slices[0]).next(state);
        return lengths ? select(slices[1], next, state) : next;
      });
  const Value outputs = inOrder(blockOf(slice(states, 0, 1, steps), 0, width));
  const Value last = withoutAxes(slice(states, 0, steps, 1), {0});
  return {lengths ? select(isActive, outputs, 0) : outputs,
          {blockOf(last, 0, width), hasMemory ? blockOf(last, 1, width) : Value()}};
}

} // namespace nnc

#pragma once

#include "graph/build.h"

#include <functional>

/// Recurrent layers, in one direction. Sequences are [time, batch, features].
namespace nnc {

struct RecurrentCell {
  enum class Kind { Plain, Gru, Lstm };
  using Function = std::function<Value(Value)>;

  /// How many blocks of rows the weights have.
  int64_t gateCount() const;

  Kind kind = Kind::Plain;
  /// The block of each gate, where PyTorch has them in order: reset, update and new for a GRU, and
  /// input, forget, cell and output for an LSTM.
  Dims blocks = {0, 1, 2, 3};
  Function ofGates = sigmoid;
  /// Also of a plain cell.
  Function ofCandidate = tanh;
  /// Of an LSTM's memory, on its way out.
  Function ofMemory = tanh;
  /// Whether a GRU resets the product of its state, as in PyTorch, or the state itself.
  bool resetsProduct = true;
  /// Whether an LSTM forgets as much as it takes in.
  bool couplesGates = false;
};

/// All but the first two may be null.
struct RecurrentWeights {
  /// [gates * hidden, features] and [gates * hidden, hidden].
  Value input;
  Value hidden;
  /// [gates * hidden].
  Value inputBias;
  Value hiddenBias;
  /// [3 * hidden]: what an LSTM's input, output and forget gates see of its memory.
  Value peepholes;
};

/// Each is [batch, hidden], and only an LSTM has a memory. At the start, null stands for zeros.
struct RecurrentState {
  Value hidden;
  Value memory;
};

struct Recurrence {
  /// The hidden state at each step.
  Value outputs;
  RecurrentState last;
};

enum class Direction { Forward, Backward };

/// `lengths` is null, or has each sample's number of steps. Later steps leave its state as it is,
/// and have zeros as outputs.
Recurrence recur(Value x, const RecurrentCell& cell, const RecurrentWeights& weights,
                 Direction direction, const RecurrentState& start = {}, Value lengths = {});

} // namespace nnc

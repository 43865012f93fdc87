#pragma once

#include "graph/graph.h"

#include <optional>

namespace nnc {

/// [batch, length, heads * size] as [batch, heads, length, size].
Value splitHeads(Value x, int64_t heads);
/// The other way round.
Value mergeHeads(Value x);

/// The tensors may be null, and broadcast to the scores: [batch, heads, queries, keys].
struct AttentionOptions {
  /// By default, 1 / sqrt(size).
  std::optional<double> scale;
  /// Unless it is 0, scores become `softcap * tanh(score / softcap)`.
  double softcap = 0;
  /// Added to the scores.
  Value bias;
  /// A query attends to the keys where this is not 0.
  Value mask;
  /// Each query attends only to the keys up to its own position.
  bool causal = false;
};

/// Scaled dot-product attention, step by step.
struct Attention {
  Value scores;
  Value capped;
  Value masked;
  /// All 0 for a query that may attend to no key.
  Value weights;
  Value output;
};

/// The operands are [batch, heads, length, size]. Keys and values may have fewer heads, each of
/// which then serves several neighbouring heads of the queries.
Attention attend(Value query, Value key, Value value, const AttentionOptions& options);

/// The parameters of PyTorch's `nn.MultiheadAttention`.
struct AttentionWeights {
  Value inWeight;
  Value inBias;
  Value outWeight;
  Value outBias;
};

/// `x` is [batch, length, features].
Value selfAttention(Value x, const AttentionWeights& weights, int64_t heads,
                    const AttentionOptions& options);

/// Rotary position embedding: turns pairs of elements of the last axis, one pair for each element
/// of that of `cosines` and `sines`. Pairs are neighbours if `interleaved`, and else one element of
/// each half of what is turned. Later elements stay as they are.
Value rotatePairs(Value x, Value cosines, Value sines, bool interleaved);

} // namespace nnc

// Attention and rotary position embedding.

#include "frontend/layers/attention.h"

#include "frontend/layers/axes.h"
#include "frontend/onnx/operators.h"
#include "graph/build.h"
#include "graph/lookup.h"
#include "support/error.h"

#include <array>
#include <limits>

namespace nnc::onnx {
namespace {

constexpr size_t kLengthAxis = 2;

// The optional inputs of Attention.
constexpr size_t kMask = 3, kPastKey = 4, kPastValue = 5, kKeyCounts = 6;

Value byHeads(Call& call, size_t index, const std::string& heads) {
  const Value x = call.input(index);
  if (x->rank() != 3 && x->rank() != 4)
    fail("expected a tensor with 3 or 4 axes, but it is {}", toString(x->shape));
  return x->rank() == 3 ? splitHeads(x, call.integer(heads)) : x;
}

Value afterPast(Call& call, size_t index, Value x) {
  const bool hasPast = call.hasInput(index) && !isEmpty(call.shape(index));
  return hasPast ? concat({call.input(index, Use::Fixed), x}, kLengthAxis) : x;
}

void allowOnly(AttentionOptions& options, Value isAllowed) {
  const Value mask = cast(isAllowed, DType::Bool);
  options.mask = options.mask ? minimum(options.mask, mask) : mask;
}

/// The mask may be too short for the keys, and then hides the last ones.
void readMask(Call& call, const Extent& keys, AttentionOptions& options) {
  if (!call.hasInput(kMask))
    return;
  Value mask = call.input(kMask, Use::Fixed);
  const bool isBias = mask->dtype != DType::Bool;
  if (mask->rank() > 0 && mask->shape.back() != 1)
    mask = slice(mask, mask->rank() - 1, 0, keys,
                 isBias ? -std::numeric_limits<double>::infinity() : 0);
  (isBias ? options.bias : options.mask) = mask;
}

/// Hides keys by their position. The queries follow `past` earlier ones, or end at the last valid
/// key.
void readWindow(Call& call, const Extent& queries, const Extent& keys, const Extent& past,
                AttentionOptions& options) {
  const int64_t left = call.integer("left_window_size", -1);
  const int64_t right = call.flag("is_causal") ? 0 : call.integer("right_window_size", -1);
  const Value key = iota(call.graph(), {keys}, 0, DType::I64);
  Value offset = sizeLike(key, past);
  if (call.hasInput(kKeyCounts)) {
    const Value given = call.input(kKeyCounts);
    const Value count = withNewAxes(given, given->rank(), 3);
    allowOnly(options, less(key, count));
    offset = count - sizeLike(key, queries);
  }
  const Value lead = key - (iota(call.graph(), {queries, 1}, 0, DType::I64) + offset);
  if (left >= 0)
    allowOnly(options, less(static_cast<double>(-left - 1), lead));
  options.causal = right == 0 && past == 0 && !call.hasInput(kKeyCounts);
  if (right >= 0 && !options.causal)
    allowOnly(options, less(lead, static_cast<double>(right + 1)));
}

void attention(Call& call) {
  const Value query = byHeads(call, 0, "q_num_heads");
  const Value newKeys = byHeads(call, 1, "kv_num_heads");
  const Value key = afterPast(call, kPastKey, newKeys);
  const Value value = afterPast(call, kPastValue, byHeads(call, 2, "kv_num_heads"));
  const Extent& keys = key->shape[kLengthAxis];

  AttentionOptions options{.softcap = call.number("softcap", 0)};
  if (call.attribute("scale"))
    options.scale = call.number("scale");
  readMask(call, keys, options);
  if (options.bias)
    options.bias = cast(options.bias, query->dtype);
  readWindow(call, query->shape[kLengthAxis], keys, keys - newKeys->shape[kLengthAxis], options);

  const Attention steps = attend(query, key, value, options);
  call.yield(call.shape(0).size() == 3 ? mergeHeads(steps.output) : steps.output);
  call.yield(key);
  call.yield(value);
  const std::array stages = {steps.scores, steps.capped, steps.masked, steps.weights};
  call.yield(stages.at(call.integer("qk_matmul_output_mode", 0)));
}

void rotaryEmbedding(Call& call) {
  const Value x = byHeads(call, 0, "num_heads");
  const int64_t turned = call.integer("rotary_embedding_dim", 0);
  const Extent pairs = floorDiv(turned != 0 ? turned : x->shape.back(), 2);
  const auto table = [&](size_t index) {
    Value rows = call.input(index, Use::Fixed);
    if (call.hasInput(3))
      rows = lookup(rows, call.input(3), 0);
    if (rows->rank() != 3 || rows->shape.back() != pairs)
      fail("a cache of shape {} does not hold {} angles for each position",
           toString(call.shape(index)), toString(pairs));
    return withNewAxes(rows, 1);
  };
  const Value cosines = table(1);
  const Value y = rotatePairs(x, cosines, table(2), call.flag("interleaved"));
  call.yield(call.shape(0).size() == 3 ? mergeHeads(y) : y);
}

// The softmax is never less precise than float32, whatever "softmax_precision" allows.
constexpr std::array kOperators = std::to_array<Operator>({
    {"Attention", attention,
     "is_causal kv_num_heads left_window_size q_num_heads qk_matmul_output_mode=0|1|2|3 "
     "right_window_size scale softcap softmax_precision",
     4},
    {"RotaryEmbedding", rotaryEmbedding, "interleaved num_heads rotary_embedding_dim"},
});

} // namespace

std::span<const Operator> attentionOperators() {
  return kOperators;
}

} // namespace nnc::onnx

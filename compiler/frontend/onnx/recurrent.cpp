// LSTM, GRU and RNN.

#include "frontend/layers/recurrent.h"

#include "frontend/layers/activation.h"
#include "frontend/layers/axes.h"
#include "frontend/net/apply.h"
#include "frontend/onnx/operators.h"
#include "support/error.h"

#include <llvm/ADT/StringRef.h>

#include <algorithm>
#include <array>

namespace nnc::onnx {
namespace {

using Kind = RecurrentCell::Kind;

constexpr size_t kInputWeights = 1, kHiddenWeights = 2, kBiases = 3, kLengths = 4, kFirstHidden = 5,
                 kFirstMemory = 6, kPeepholes = 7;

struct NamedFunction {
  std::string_view name;
  Value (*apply)(Value x, double alpha, double beta);
  /// The defaults of those that it takes.
  std::optional<double> alpha = {};
  std::optional<double> beta = {};
};

// clang-format off
constexpr std::array kFunctions = std::to_array<NamedFunction>({
    {"affine", [](Value x, double a, double b) { return x * a + b; }, 1, 0},
    {"elu", [](Value x, double a, double) { return applyLayer("elu", {x}, {{"alpha", a}}); }, 1},
    {"hardsigmoid", [](Value x, double a, double b) { return hardSigmoid(x, a, b); }, 0.2, 0.5},
    {"leakyrelu",
     [](Value x, double a, double) { return applyLayer("leaky_relu", {x}, {{"slope", a}}); }, 0.01},
    {"relu", [](Value x, double, double) { return maximum(x, 0); }},
    {"scaledtanh", [](Value x, double a, double b) { return tanh(x * b) * a; }, 1, 1},
    {"sigmoid", [](Value x, double, double) { return sigmoid(x); }},
    {"softplus", [](Value x, double, double) { return softplus(x); }},
    {"softsign", [](Value x, double, double) { return softsign(x); }},
    {"tanh", [](Value x, double, double) { return tanh(x); }},
    {"thresholdedrelu", [](Value x, double a, double) { return select(less(a, x), x, 0); }, 1},
});
// clang-format on

/// Hands out a node's activations, each with the next alpha and beta if it takes them.
class Activations {
public:
  explicit Activations(const Call& call)
      : names_(call.texts("activations")), alphas_(call.numbers("activation_alpha")),
        betas_(call.numbers("activation_beta")) {}

  RecurrentCell::Function next(const std::string& absent) {
    const std::string name = llvm::StringRef(takeFirst(names_, absent)).lower();
    const auto* function = std::ranges::find(kFunctions, name, &NamedFunction::name);
    if (function == kFunctions.end())
      fail("the activation {:?} is not supported", name);
    const double alpha = function->alpha ? takeFirst(alphas_, *function->alpha) : 0;
    const double beta = function->beta ? takeFirst(betas_, *function->beta) : 0;
    return [=](Value x) { return function->apply(x, alpha, beta); };
  }

private:
  template <typename Item, typename Result>
  static Result takeFirst(std::vector<Item>& items, Result absent) {
    if (items.empty())
      return absent;
    auto first = static_cast<Result>(items.front());
    items.erase(items.begin());
    return first;
  }

  std::vector<std::string> names_;
  Elements alphas_;
  Elements betas_;
};

RecurrentCell::Function clipped(const Call& call, RecurrentCell::Function function) {
  if (!call.attribute("clip"))
    return function;
  return [limit = call.number("clip"), function = std::move(function)](Value x) {
    return function(minimum(limit, maximum(-limit, x)));
  };
}

RecurrentCell nextCell(const Call& call, Kind kind, Activations& activations) {
  RecurrentCell cell{.kind = kind,
                     .blocks = kind == Kind::Gru ? Dims{1, 0, 2} : Dims{0, 2, 3, 1},
                     .resetsProduct = call.flag("linear_before_reset"),
                     .couplesGates = call.flag("input_forget")};
  if (kind != Kind::Plain)
    cell.ofGates = clipped(call, activations.next("Sigmoid"));
  cell.ofCandidate = clipped(call, activations.next("Tanh"));
  if (kind == Kind::Lstm)
    cell.ofMemory = activations.next("Tanh");
  return cell;
}

/// The inputs of a node, with time before the batch whatever its layout.
class Operands {
public:
  Operands(Call& call, int64_t directions)
      : call_(call), directions_(directions), isBatchFirst_(call.flag("layout")) {}

  Value withLayoutSwapped(Value x) const {
    if (x->rank() != 3)
      fail("expected a tensor with 3 axes, but it is {}", toString(x->shape));
    return isBatchFirst_ ? swapAxes(x, 0, 1) : x;
  }

  RecurrentWeights weights(int64_t direction) {
    const auto part = [&](size_t index, size_t rank, bool isNeeded = false) {
      const Value all =
          isNeeded ? call_.input(index, Use::Weight) : call_.optionalInput(index, Use::Weight);
      return all ? ofDirection(all, rank, direction) : all;
    };
    RecurrentWeights weights{.input = part(kInputWeights, 3, true)};
    weights.hidden = part(kHiddenWeights, 3, true);
    const Extent& rows = weights.hidden->shape[0];
    if (const Value biases = part(kBiases, 2)) {
      weights.inputBias = slice(conformed(biases, {rows * 2}), 0, 0, rows);
      weights.hiddenBias = slice(biases, 0, rows, rows);
    }
    if (const Value peepholes = part(kPeepholes, 2))
      weights.peepholes = conformed(peepholes, {weights.hidden->shape[1] * 3});
    return weights;
  }

  Value state(size_t index, int64_t direction) {
    const Value all = call_.optionalInput(index, Use::Fixed);
    return all ? ofDirection(withLayoutSwapped(all), 3, direction) : all;
  }

private:
  Value ofDirection(Value all, size_t rank, int64_t direction) const {
    if (all->rank() != rank)
      fail("expected a tensor with {} axes, but it is {}", rank, toString(all->shape));
    Shape shape = all->shape;
    shape[0] = directions_;
    return withoutAxes(slice(conformed(all, shape), 0, direction, 1), {0});
  }

  Call& call_;
  int64_t directions_;
  bool isBatchFirst_;
};

template <Kind kKind>
void recurrent(Call& call) {
  const std::string mode = call.text("direction", "forward");
  const int64_t directions = mode == "bidirectional" ? 2 : 1;
  Operands operands(call, directions);
  Activations activations(call);
  const Value x = operands.withLayoutSwapped(call.input(0));
  const Value lengths = call.optionalInput(kLengths);
  // As in ONNX Runtime, a sample without steps ends in zeros, whatever it started with.
  const auto asResult = [&](Value state) {
    return withNewAxes(lengths ? select(withNewAxes(lengths, 1), state, 0) : state, 0);
  };

  std::vector<Value> outputs;
  std::vector<Value> hiddens;
  std::vector<Value> memories;
  for (int64_t direction = 0; direction < directions; ++direction) {
    const RecurrentWeights weights = operands.weights(direction);
    const RecurrentState start{operands.state(kFirstHidden, direction),
                               operands.state(kFirstMemory, direction)};
    const bool isBackward = direction == 1 || mode == "reverse";
    const auto [steps, last] =
        recur(x, nextCell(call, kKind, activations), weights,
              isBackward ? Direction::Backward : Direction::Forward, start, lengths);
    outputs.push_back(withNewAxes(steps, 1));
    hiddens.push_back(asResult(last.hidden));
    if (last.memory)
      memories.push_back(asResult(last.memory));
  }
  const Value all = concat(outputs, 1);
  call.yield(call.flag("layout") ? permute(all, {2, 0, 1, 3}) : all);
  call.yield(operands.withLayoutSwapped(concat(hiddens, 0)));
  if (!memories.empty())
    call.yield(operands.withLayoutSwapped(concat(memories, 0)));
}

// "hidden_size" repeats what the weights say.
#define NNC_RECURRENT                                                                              \
  "activation_alpha activation_beta activations clip direction=forward|reverse|bidirectional "     \
  "hidden_size layout output_sequence "

constexpr std::array kOperators = std::to_array<Operator>({
    {"GRU", recurrent<Kind::Gru>, NNC_RECURRENT "linear_before_reset", 2},
    {"LSTM", recurrent<Kind::Lstm>, NNC_RECURRENT "input_forget", 3},
    {"RNN", recurrent<Kind::Plain>, NNC_RECURRENT, 2},
});

} // namespace

std::span<const Operator> recurrentOperators() {
  return kOperators;
}

} // namespace nnc::onnx

#include "frontend/onnx/loop.h"

#include "frontend/layers/axes.h"
#include "frontend/layers/scan_states.h"
#include "frontend/onnx/faults.h"
#include "frontend/onnx/operators.h"
#include "graph/access.h"
#include "graph/build.h"
#include "graph/post_order.h"
#include "graph/scan.h"
#include "graph/sizes.h"

#include <algorithm>
#include <utility>

namespace nnc::onnx {
namespace {

constexpr Operator kLoop{"Loop", nullptr, "body"};
constexpr Operator kScan{"Scan", nullptr,
                         "body num_scan_inputs scan_input_axes scan_input_directions "
                         "scan_output_axes scan_output_directions"};
constexpr std::string_view kEndsEarly = "a loop that ends by a condition is not supported";

const Body& bodyOf(const ModelNode& node) {
  for (const std::string& name : unsupportedAttributes(node.type == "Scan" ? kScan : kLoop, node))
    fail("unsupported attribute {}", printable(name));
  return graphAttribute(node, "body");
}

Value movedAxis(Value x, size_t from, size_t to) {
  Axes order = axesBetween(0, x->rank());
  order.erase(order.begin() + static_cast<ptrdiff_t>(from));
  order.insert(order.begin() + static_cast<ptrdiff_t>(to), from);
  return permute(x, order);
}

Value stepAt(Value x, const Extent& step) {
  return withoutAxes(slice(x, 0, step, 1), {0});
}

} // namespace

Loop::Loop(Scope& outer, const ModelNode& node)
    : call_(outer, node), body_(bodyOf(node)),
      scope_(outer.destination(), outer.opsets(), body_, &outer), isScan_(node.type == "Scan"),
      origin_(outer.graph().origin), outerResults_(outer.graph().results.size()) {
  if (isScan_)
    bindScan();
  else
    bindLoop();
}

void Loop::bindLoop() {
  const Extents count = call_.hasInput(0) ? call_.extents(0) : Extents{kMaxElements + 1};
  if (count.size() != 1)
    fail("the trip count must be one number, but has {}", count.size());
  steps_ = count[0];
  if (isAlwaysAtMost(kMaxElements + 1, steps_))
    fail("{}", kEndsEarly);
  if (isAlwaysAtMost(steps_, 0) || (call_.hasInput(1) && call_.knownScalar(1) == 0))
    fail("a loop without steps is not supported");
  const size_t inputs = std::max<size_t>(call_.inputCount(), 2);
  expectPorts(inputs, std::max(inputs - 2, call_.outputCount()) + 1);
  bindSequence(0, iota(call_.graph(), {steps_}, 0, DType::I64), DType::I64);
  scope_.define(body_.inputs[1].name, Tensor(constant(call_.graph(), {}, {1}, DType::Bool)));
  for (size_t i = 2; i < inputs; ++i)
    states_.push_back(bind(i, call_.input(i), call_.type(i)));
}

void Loop::bindScan() {
  if (call_.opset() < 9)
    fail("the form of opset 8, with a batch of its own, is not supported");
  const int64_t count = call_.integer("num_scan_inputs");
  if (count < 1 || std::cmp_greater(count, call_.inputCount()))
    fail("num_scan_inputs must be from 1 to {}, not {}", call_.inputCount(), count);
  const size_t states = call_.inputCount() - count;
  expectPorts(call_.inputCount(), std::max(states, call_.outputCount()));
  const Integers axes = call_.integers("scan_input_axes", count, 0);
  const Integers directions = call_.integers("scan_input_directions", count, 0);
  for (size_t i = 0; i < states; ++i)
    states_.push_back(bind(i, call_.input(i), call_.type(i)));
  for (size_t i = 0; i < axes.size(); ++i) {
    Value x = call_.input(states + i);
    x = movedAxis(x, axisIn(x->rank(), axes[i]), 0);
    if (i == 0)
      steps_ = x->shape[0];
    x = conformed(x, joined({steps_}, extentsFrom(x->shape, 1)));
    bindSequence(states + i, directions[i] ? reversedSteps(x) : x, call_.type(states + i));
  }
}

void Loop::expectPorts(size_t inputs, size_t outputs) const {
  if (body_.inputs.size() != inputs || body_.outputs.size() < outputs)
    fail("the body needs {} inputs and {} outputs, but has {} and {}", inputs, outputs,
         body_.inputs.size(), body_.outputs.size());
}

Value Loop::bind(size_t port, Value first, DType type) {
  Tensor tensor(first->shape, type);
  tensor.value = call_.folder().changing(first);
  scope_.define(body_.inputs[port].name, tensor);
  return tensor.value;
}

void Loop::bindSequence(size_t port, Value all, DType type) {
  sequences_.push_back({bind(port, stepAt(all, 0), type), all});
}

Tensor Loop::result(size_t port) {
  const Tensor tensor = scope_.get(body_.outputs[port].name, Use::Operand);
  if (!tensor.value)
    fail("the body's output {:?} has no elements", body_.outputs[port].name);
  return tensor;
}

std::set<size_t> Loop::dependents(const std::vector<Value>& sources) const {
  std::set<size_t> ids;
  for (const Value source : sources)
    ids.insert(source->id);
  const std::vector<Value>& nodes = call_.graph().nodes();
  for (size_t id = *ids.begin(); id < nodes.size(); ++id)
    if (std::ranges::any_of(nodes[id]->operands, [&](Value x) { return ids.contains(x->id); }))
      ids.insert(id);
  return ids;
}

Value Loop::forAllSteps(Value x, const std::vector<Variable>& variables) const {
  BodyCopier copier(call_.graph());
  for (const Value node : postOrder({x}, [&](Value y) { return changing_.contains(y->id); }))
    for (const Value operand : node->operands)
      if (!changing_.contains(operand->id))
        copier.define(operand, operand);
  for (const auto& [first, all] : variables)
    if (changing_.contains(first->id))
      copier.define(first, all);
  return broadcastTo(changing_.contains(x->id) ? copier[x] : x, joined({steps_}, x->shape));
}

std::vector<Value> Loop::scanned(const std::vector<Value>& next) const {
  const std::set<size_t> afterState = dependents(states_);
  // Indices are checked outside, for all steps at once.
  const auto isSequence = [&](Value x) {
    return changing_.contains(x->id) && !afterState.contains(x->id) &&
           (x->op == Op::CheckIndex || std::ranges::count(sequences_, x, &Variable::first) != 0);
  };
  std::vector<Value> slices{sequences_[0].first};
  std::vector<Value> invariants;
  std::set<size_t> seen{slices[0]->id};
  for (const Value state : states_)
    seen.insert(state->id);
  for (std::vector<Value> pending = next; !pending.empty();) {
    const Value x = pending.back();
    pending.pop_back();
    if (!seen.insert(x->id).second)
      continue;
    if (!changing_.contains(x->id))
      invariants.push_back(x);
    else if (isSequence(x))
      slices.push_back(x);
    else if (x->op == Op::CheckIndex)
      fail("the next state cannot be looked up by an index that depends on the state");
    else
      pending.insert(pending.end(), x->operands.begin(), x->operands.end());
  }
  // A number in the body can be simplified there.
  std::erase_if(invariants, [](Value x) { return x->splat().has_value(); });
  std::vector<Value> sequences = slices;
  for (Value& x : sequences)
    x = forAllSteps(x, sequences_);

  const auto step = [&](const std::vector<Value>& states, const std::vector<Value>& ownSlices,
                        const std::vector<Value>& ownInvariants) {
    BodyCopier copier(*states[0]->graph);
    const auto define = [&](const std::vector<Value>& old, const std::vector<Value>& own) {
      for (size_t i = 0; i < old.size(); ++i)
        copier.define(old[i], own[i]);
    };
    define(states_, states);
    define(slices, ownSlices);
    define(invariants, ownInvariants);
    std::vector<Value> results = next;
    for (Value& x : results)
      x = copier[x];
    return results;
  };
  return scanStates(states_, sequences, invariants, step);
}

void Loop::finish() {
  Graph& graph = call_.graph();
  graph.origin = origin_;
  // The layers of the first step are no places to cut the model.
  graph.results.resize(outerResults_);
  size_t port = isScan_ ? 0 : 1;
  if (!isScan_ && call_.hasInput(1))
    if (const Value goesOn = result(0).value;
        !call_.folder().isKnown(goesOn) || call_.folder().numbersOf(goesOn) != Elements{1})
      fail("{}", kEndsEarly);

  std::vector<Tensor> results;
  while (port < body_.outputs.size())
    results.push_back(result(port++));
  std::vector<Value> next;
  for (const Value state : states_) {
    const Value x = results[next.size()].value;
    if (x->dtype != state->dtype || !std::ranges::equal(x->shape, state->shape, mayBeEqual))
      fail("a step must keep the type and shape of a state, but turns {}{} into {}{}",
           nameOf(state->dtype), toString(state->shape), nameOf(x->dtype), toString(x->shape));
    next.push_back(conformed(x, state->shape));
  }
  std::vector<Value> sources = states_;
  std::ranges::transform(sequences_, std::back_inserter(sources), &Variable::first);
  changing_ = dependents(sources);
  for (const size_t id : changing_)
    if (const Op op = graph.nodes()[id]->op; op == Op::Scan || op == Op::IfTraining)
      fail("the body cannot hold {}",
           op == Op::Scan ? "a loop or a recurrent layer" : "a BatchNormalization");

  // The other outputs follow from the states, so they need not be computed step by step.
  std::vector<Variable> variables = sequences_;
  const std::vector<Value> histories = states_.empty() ? states_ : scanned(next);
  for (size_t i = 0; i < states_.size(); ++i) {
    variables.push_back({next[i], slice(histories[i], 0, 1, steps_)});
    variables.push_back({states_[i], slice(histories[i], 0, 0, steps_)});
    yield(stepAt(histories[i], steps_), results[i].type);
  }
  const size_t count = results.size() - states_.size();
  const Integers axes = call_.integers("scan_output_axes", count, 0);
  const Integers directions = call_.integers("scan_output_directions", count, 0);
  for (size_t i = 0; i < count; ++i) {
    const Tensor& output = results[states_.size() + i];
    const Value all = forAllSteps(output.value, variables);
    yield(movedAxis(directions[i] ? reversedSteps(all) : all, 0, axisIn(all->rank(), axes[i])),
          output.type);
  }
}

void Loop::yield(Value value, DType type) {
  Tensor tensor(value);
  tensor.type = type;
  call_.yield(tensor);
}

} // namespace nnc::onnx

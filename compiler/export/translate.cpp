#include "export/translate.h"

#include "export/layers.h"
#include "export/primitives.h"
#include "export/tensors.h"
#include "frontend/layers/axes.h"
#include "graph/access.h"
#include "graph/scan.h"
#include "support/error.h"

#include <algorithm>

namespace nnc::exporting {
namespace {

/// The first with LayerNormalization. Older ones are read by more tools, so it rises only at need.
constexpr int64_t kUsualOpset = 17;

bool needsNextOpset(const Graph& graph) {
  return std::ranges::any_of(graph.nodes(), [](Value x) {
    const bool isLogic = x->op == Op::And || x->op == Op::Or || x->op == Op::Xor;
    return (isLogic && x->dtype != DType::Bool) ||
           (x->op == Op::Scatter && (x->combiner == Op::Max || x->combiner == Op::Min)) ||
           (x->body && needsNextOpset(*x->body));
  });
}

/// Translates every node of one graph. A layer's operator is added at its last node, which leaves
/// those for its other nodes unused.
class Translator {
public:
  /// `arguments` is for the body of a scan.
  Translator(Network& network, const Graph& graph, const std::vector<Tensor>& arguments = {})
      : network_(network), tensors_(graph.nodes().size()) {
    if (!arguments.empty())
      for (size_t i = 0; const Value argument : argumentsOf(graph))
        tensors_[argument->id] = arguments[i++];
    for (const Value x : graph.nodes()) {
      if (tensors_[x->id] != nullptr)
        continue;
      network_.layer = x->origin.label.empty() ? x->origin.kind : x->origin.label;
      const std::optional<Layer> layer = layerEndingIn(x);
      tensors_[x->id] = layer ? addLayer(*layer, x) : addPrimitive(*x);
      ensure(tensors_[x->id]->shape == x->shape && tensors_[x->id]->dtype == x->dtype,
             "a translation keeps each node's type");
    }
  }

  Tensor operator[](Value x) const { return x ? tensors_[x->id] : nullptr; }

private:
  Tensor addLayer(const Layer& layer, Value y) {
    std::vector<Tensor> inputs;
    for (const auto& input : layer.inputs) {
      const Literal* setting = std::get_if<Literal>(&input);
      inputs.push_back(setting == nullptr
                           ? (*this)[std::get<Value>(input)]
                           : network_.constant({static_cast<int64_t>(setting->size())},
                                               std::make_shared<const Literal>(*setting)));
    }
    const Tensor result =
        cast(node(layer.type, inputs, y->shape, layer.attributes, layer.dtype), y->dtype);
    return layer.factor == 1 ? result
                             : pointwise("Mul", {result, scalarLike(result, layer.factor)});
  }

  Tensor addSource(const Node& x) {
    using enum Operator::Kind;
    switch (x.op) {
    case Op::Input:
    case Op::Param:
      return network_.add({.kind = x.op == Op::Input ? Input : Initializer,
                           .shape = x.shape,
                           .dtype = x.dtype,
                           .name = x.name,
                           .weights = x.parameter.values});
    case Op::Constant:
      if (x.splat())
        return expand(network_.scalar(x.dtype, *x.splat()), x.shape);
      return network_.constant(x.shape, std::make_shared<Literal>(x.dtype, x.values->numbers()));
    case Op::Iota: {
      const Extent& count = x.shape[x.axis];
      const Tensor positions = cast(range(network_, count), x.dtype);
      return expand(reshape(positions, shapeAlong(x.rank(), x.axis, count)), x.shape);
    }
    case Op::Size:
      return cast(network_.scalar(x.extent), x.dtype);
    default:
      fail("an output depends on the label '{}', which only training has", x.name);
    }
  }

  Tensor addPrimitive(const Node& x) {
    if (x.kind() == OpKind::Source)
      return addSource(x);
    std::vector<Tensor> operands;
    operands.reserve(x.operands.size());
    for (const Value operand : x.operands)
      operands.push_back((*this)[operand]);
    switch (x.op) {
    case Op::View:
      return translateView(x, operands[0]);
    case Op::Reshape:
      return reshape(operands[0], x.shape);
    case Op::Concat:
      return concat(operands, x.axis);
    case Op::Gather:
      return translateGather(x, operands[0], operands[1]);
    case Op::Scatter:
      return translateScatter(x, operands[0], operands[1]);
    case Op::Reduce:
      return translateReduce(x, operands[0]);
    case Op::Contract:
      return translateContract(x, operands[0], operands[1]);
    case Op::Scan:
      return addScan(x, operands);
    default:
      return translateElementwise(x, operands);
    }
  }

  /// The body reads the operands that every step gets whole from the graph around it.
  Tensor addScan(const Node& x, std::vector<Tensor> operands) {
    const Tensor initial = operands[0];
    std::vector inputs{initial};
    Body body;
    const auto addArgument = [&](const Shape& shape, DType dtype) {
      return body.arguments.emplace_back(
          network_.add({.kind = Operator::Kind::Argument,
                        .shape = shape,
                        .dtype = dtype,
                        .loop = body.arguments.empty() ? nullptr : body.arguments[0]}));
    };
    const auto addSequence = [&](Tensor sequence) {
      inputs.push_back(sequence);
      return addArgument(extentsFrom(sequence->shape, 1), sequence->dtype);
    };
    const Tensor state = operands[0] = addArgument(initial->shape, x.dtype);
    for (size_t i = 1; i < operands.size(); ++i)
      if (isSequence(x, i))
        operands[i] = addSequence(operands[i]);
    if (inputs.size() == 1) // Only a sequence can give the number of steps.
      addSequence(range(network_, stepsOf(x)));

    // The next state is also what each step yields.
    const Tensor next = Translator(network_, *x.body, operands)[x.body->results[0].value];
    for (int copies = 0; copies < 2; ++copies)
      body.results.push_back(network_.add({.type = "Identity",
                                           .inputs = {next},
                                           .shape = state->shape,
                                           .dtype = x.dtype,
                                           .loop = state}));
    const Tensor later = node("Scan", inputs, joined({stepsOf(x)}, state->shape),
                              {{"body", body}, {"num_scan_inputs", std::ssize(inputs) - 1}});
    return concat({reshape(initial, joined({1}, state->shape)), later}, 0);
  }

  Network& network_;
  /// By node id.
  std::vector<Tensor> tensors_;
};

} // namespace

std::unique_ptr<Network> translate(const Graph& graph) {
  auto network = std::make_unique<Network>(
      graph.name, kUsualOpset + (needsNextOpset(graph) ? 1 : 0), graph.conditions);
  const Translator tensors(*network, graph);
  network->layer.clear();
  // An output gives its name to a node's result, which must not have another.
  for (const auto& [role, name, value] : graph.results) {
    Tensor tensor = tensors[value];
    const bool isNamed =
        tensor->kind != Operator::Kind::Node ||
        std::ranges::count(network->outputs, tensor, &Network::Output::tensor) != 0;
    const bool isInputOfThatName = tensor->kind == Operator::Kind::Input && tensor->name == name;
    if (isNamed && !isInputOfThatName)
      tensor = pointwise("Identity", {tensor});
    network->outputs.push_back({name, tensor});
  }
  return network;
}

} // namespace nnc::exporting

#include "frontend/net/losses.h"

#include "frontend/layers/activation.h"
#include "frontend/layers/axes.h"
#include "frontend/layers/indexing.h"
#include "frontend/layers/labels.h"
#include "frontend/net/layer_arguments.h"
#include "frontend/net/types.h"
#include "frontend/net/upstream.h"
#include "graph/access.h"
#include "graph/build.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

namespace nnc::net {
namespace {

enum class Labels { Values, Class, Binary, BinaryIfOneOutput };

/// What the block of the same name in prelude/losses.net must be given.
struct Loss {
  std::string_view name;
  Labels labels;
  /// If the net ends in this activation, the loss is computed from the activation's input.
  Activation::Kind includes = Activation::Kind::None;
};

constexpr auto kLosses = std::to_array<Loss>({
    {"mse", Labels::Values},
    {"mae", Labels::Values},
    {"huber", Labels::Values},
    {"binary_cross_entropy", Labels::Binary, Activation::Kind::Sigmoid},
    {"cross_entropy", Labels::Class, Activation::Kind::Softmax},
    {"hinge", Labels::BinaryIfOneOutput, Activation::Kind::Threshold},
    {"perceptron", Labels::BinaryIfOneOutput, Activation::Kind::Threshold},
    {"hebb", Labels::BinaryIfOneOutput, Activation::Kind::Threshold},
});

/// A block of the user's takes values.
Loss lossNamed(const Span& name, const Expander& expander) {
  const auto* loss = std::ranges::find(kLosses, name.text, &Loss::name);
  if (loss == kLosses.end() && expander.findBlock(name.text) != nullptr)
    return {name.text, Labels::Values};
  if (loss == kLosses.end()) {
    std::vector<std::string_view> names(kLosses.size());
    std::ranges::transform(kLosses, names.begin(), &Loss::name);
    failAt(name, "unknown loss '{}'; the losses are {}, and the file's blocks", name.text,
           fmt::join(names, ", "));
  }
  return *loss;
}

/// The output that the argument `on` names; it may be null if there is only one.
Result chosenOutput(const Graph& graph, const ast::Expr* on) {
  const std::vector<Result> outputs = graph.resultsOf(Result::Role::Output);
  if (outputs.empty())
    fail("a loss needs an output, but the model has none");
  if (on == nullptr && outputs.size() == 1)
    return outputs.front();
  std::vector<std::string_view> names(outputs.size());
  std::ranges::transform(outputs, names.begin(), &Result::name);
  if (on == nullptr)
    fail("the net has several results; choose one with on=NAME: {}", fmt::join(names, ", "));
  const auto* quoted = std::get_if<ast::String>(&on->node);
  const std::string_view name = quoted != nullptr ? quoted->text : on->span.text;
  const auto output = std::ranges::find(outputs, name, &Result::name);
  if (output == outputs.end())
    failAt(on->span, "the net has no result '{}', only {}", name, fmt::join(names, ", "));
  return *output;
}

/// The output as [batch, n, ...], before any activation that the loss includes.
Value scoresFor(const Loss& loss, Value output) {
  using Kind = Activation::Kind;
  if (!isBatched(output->shape))
    fail("a loss needs an output with a batch axis, but it is {}", toString(output->shape));
  if (output->dtype != DType::F32)
    fail(
        "a loss needs an output of float32, but it is {}; make the scores a result too, and choose "
        "them with on=NAME",
        typeName(output->dtype));
  const Shape shape = output->rank() == 1 ? Shape{kBatch, 1} : output->shape;
  if (loss.labels == Labels::Class && shape[1] == 1)
    fail("{} needs an output for each class, but the output is {}; for two classes and one output, "
         "use binary_cross_entropy",
         loss.name, toString(output->shape));

  Value last = output;
  while (last->op == Op::Reshape)
    last = last->operands[0];
  const Activation activation = activationOf(last);
  if (loss.includes == Kind::Softmax && activation.kind == Kind::Sigmoid)
    fail("cross_entropy takes logits, but the net ends in sigmoid; remove it, or use "
         "binary_cross_entropy");
  if (loss.includes == Kind::Sigmoid && activation.kind == Kind::Softmax)
    fail("binary_cross_entropy takes logits, but the net ends in softmax; remove it, or use "
         "cross_entropy");
  if (activation.kind == Kind::None || activation.kind != loss.includes)
    return reshape(output, shape);

  if (activation.kind == Kind::Softmax) {
    Shape before = last->shape;
    before.resize(activation.axis);
    if (productOf(before) != kBatch || last->shape[activation.axis] != shape[1])
      fail("cross_entropy finds the classes along axis 1 of {}, but the net ends in a softmax "
           "along axis {} of {}",
           toString(shape), activation.axis, toString(last->shape));
  }
  return reshape(activation.input, shape);
}

/// Losses of one kind on one output share a label.
Value labelNamed(Graph& graph, const std::string& name, const Shape& shape, DType dtype) {
  for (const Value existing : graph.nodesOf(Op::Label))
    if (existing->name == name)
      return existing;
  return label(graph, name, shape, dtype);
}

/// Adds the label, and returns it in the shape of `scores`; a class becomes a one among zeros.
Value addTarget(Graph& graph, Labels labels, const Result& output, const Shape& scores) {
  using enum LabelName::Kind;
  if (labels == Labels::BinaryIfOneOutput)
    labels = scores[1] == 1 ? Labels::Binary : Labels::Class;
  if (labels != Labels::Class) {
    const LabelName name{labels == Labels::Values ? Values : Binary, output.name};
    return reshape(labelNamed(graph, name.text(), output.value->shape, DType::F32), scores);
  }
  Shape shape = scores;
  shape.erase(shape.begin() + 1);
  const Value classes = labelNamed(graph, LabelName{Class, output.name}.text(), shape, DType::I32);
  return cast(oneHot(classes, 1, scores[1]), DType::F32);
}

/// Has the statistics of each `unstandardize` that leads to `output` measured on its labels.
void probeLabels(Graph& graph, const Loss& loss, const Result& output, Value target) {
  std::set<std::string> probed;
  for (const Result& probe : graph.resultsOf(Result::Role::Probe))
    probed.insert(probe.name);
  for (const Value node : parametersUpstreamOf(graph, {output})) {
    const Parameter::Init init = node->parameter.init;
    if ((init != Parameter::Init::DataMean && init != Parameter::Init::DataSpread) ||
        probed.contains(node->name))
      continue;
    if (loss.labels != Labels::Values)
      fail("unstandardize needs labels that are values, which {} does not take", loss.name);
    const Shape measured = joined({kBatch}, node->shape);
    if (productOf(measured) != productOf(target->shape))
      fail("unstandardize acts on {}, but the labels are {}", toString(measured),
           toString(target->shape));
    graph.results.push_back({Result::Role::Probe, node->name, reshape(target, measured)});
  }
}

/// The weight of the right class, for each of a loss's terms.
Value weightsOfClasses(const Given& given, const Loss& loss, Value target) {
  if (loss.labels == Labels::Values)
    failAt(given.span, "{} takes values, which have no classes to weigh", loss.name);
  const bool isBinary = loss.labels == Labels::Binary || target->shape[1] == 1;
  const Extent classes = isBinary ? Extent(2) : target->shape[1];
  const auto [shape, weights] = given.literal();
  if (shape != Shape{classes} || std::ranges::min(weights) < 0)
    given.failExpecting(fmt::format(
        "a list of {} numbers that are not negative, one for each class", toString(classes)));
  if (isBinary)
    return maximum(target, 0) * (weights[1] - weights[0]) + weights[0];
  Shape alongClasses(target->rank(), 1);
  alongClasses[1] = classes;
  return reduceAxes(Op::Add, target * constant(*target->graph, alongClasses, weights), {1});
}

/// The weighted loss of each sample.
Value expandLoss(Graph& graph, const ast::Call& call, Expander& expander,
                 const Variables& variables) {
  const Loss loss = lossNamed(call.callee, expander);
  const ast::Expr* on = nullptr;
  std::optional<double> weight;
  std::optional<Given> classWeights;
  std::vector<Given> arguments(2);
  for (const ast::Binding& argument : call.arguments) {
    const std::string_view name = argument.name ? argument.name->text : "";
    if ((name == "on" && on != nullptr) || (name == "weight" && weight) ||
        (name == "class_weights" && classWeights))
      failAt(*argument.name, "the argument '{}' is given twice", name);
    if (name == "on")
      on = argument.value.get();
    else if (name == "weight")
      weight = nonNegative(expander.evaluate(argument, variables));
    else if (name == "class_weights")
      classWeights = expander.evaluate(argument, variables);
    else
      arguments.push_back(expander.evaluate(argument, variables));
  }

  const bool isStandard = std::ranges::count(kLosses, loss.name, &Loss::name) != 0;
  expander.setOrigin(isStandard ? loss.name : kOwnLoss, call.callee);
  const Result output = chosenOutput(graph, on);
  const Value scores = scoresFor(loss, output.value);
  const Value target = addTarget(graph, loss.labels, output, scores->shape);
  probeLabels(graph, loss, output, target);
  arguments[0].datum = scores;
  arguments[1].datum = target;
  const Callable* block =
      isStandard ? standardLosses().find(loss.name) : expander.findBlock(loss.name);
  Value terms =
      Given{"the loss", expander.invoke(*block, std::move(arguments)), call.callee}.tensor();
  if (!isBatched(terms->shape) || terms->dtype != DType::F32)
    fail("a loss must give float32 values for each sample, but '{}' gives {} {}", loss.name,
         typeName(terms->dtype), toString(terms->shape));
  if (classWeights)
    terms = terms * reshape(weightsOfClasses(*classWeights, loss, target), terms->shape);

  Axes allButBatch = allAxes(terms->rank());
  allButBatch.erase(allButBatch.begin());
  const Value sum = reshape(reduceAxes(Op::Add, terms, allButBatch), {kBatch});
  const Extent count = productOf(extentsFrom(terms->shape, 1));
  if (!count.isFixed())
    return sum * (weight.value_or(1) / sizeLike(sum, count));
  const double factor = weight.value_or(1) / static_cast<double>(count.fixed());
  return factor == 1 ? sum : sum * factor;
}

} // namespace

void addLosses(Graph& graph, std::span<const ast::Expr> statements, Expander& expander,
               const Variables& variables) {
  constexpr size_t kMaxLosses = 64;
  if (statements.size() > kMaxLosses)
    failAt(statements[kMaxLosses].span, "a net can have at most {} losses", kMaxLosses);
  Value total;
  for (const ast::Expr& statement : statements) {
    const Value loss = blaming(statement.span, [&] {
      return expandLoss(graph, std::get<ast::Call>(statement.node), expander, variables);
    });
    total = total ? total + loss : loss;
  }
  if (total)
    graph.results.push_back({Result::Role::Loss, "loss", total});
  graph.origin = {};
}

} // namespace nnc::net

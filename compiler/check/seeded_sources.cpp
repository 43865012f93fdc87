#include "check/seeded_sources.h"

#include "graph/rewrite.h"
#include "graph/sizes.h"

#include <algorithm>
#include <limits>

namespace nnc {
namespace {

float drawParameter(const Parameter& parameter, runtime::Random& random) {
  const auto scale = static_cast<float>(parameter.scale);
  if (parameter.init == Parameter::Init::Uniform)
    return random.uniform(-2 * scale, 2 * scale); // Wider than in training, or the signal fades.
  if (parameter.init != Parameter::Init::DataSpread && scale == 0)
    return random.uniform(-0.5, 0.5);
  // Fixed ones, such as variances, must stay positive.
  const bool flips = parameter.role == Parameter::Role::Trainable && random.below(4) == 0;
  return random.uniform(0.5, 1.5) * (flips ? -1.0F : 1.0F);
}

/// A number of classes that every output has.
int64_t classCount(const Graph& model, const Sizes& sizes) {
  int64_t classes = std::numeric_limits<int32_t>::max();
  for (const Result& output : model.resultsOf(Result::Role::Output))
    if (output.value->rank() > 1)
      classes = std::min(classes, output.value->shape[1].at(sizes));
  return classes;
}

/// Any byte. Wider integers are mostly so small that they serve as indices, counts and masks.
Number drawInteger(DType dtype, runtime::Random& random) {
  if (dtype == DType::Bool)
    return random.below(2);
  if (bytesOf(dtype) == 1)
    return fromBits(dtype, random.bits());
  if (random.below(4) != 0)
    return random.below(4);
  return static_cast<Number>(random.below(201)) - (isSignedInteger(dtype) ? 100 : 0);
}

} // namespace

Elements seededElements(Value source, const Sizes& sizes, const runtime::Random& seed) {
  runtime::Random random = seed.split(source->name);
  if (const auto& given = source->parameter.values)
    return {given->begin(), given->end()};
  std::optional<int64_t> choices;
  if (source->op == Op::Label) // Every loss takes 0 and 1.
    choices = isFloat(source->dtype) ? 2 : classCount(*source->graph, sizes);
  else if (source->op == Op::Input && isInteger(source->dtype))
    choices = shortestTable(source, sizes);
  Elements elements(static_cast<size_t>(elementCount(dimsAt(source->shape, sizes))));
  for (Number& element : elements) {
    if (source->op == Op::Param)
      element = drawParameter(source->parameter, random);
    else if (choices)
      element = convertedTo(source->dtype, random.below(*choices));
    else if (isFloat(source->dtype))
      element = convertedTo(source->dtype, random.uniform(-2, 2));
    else
      element = drawInteger(source->dtype, random);
  }
  return elements;
}

NamedElements seededSources(const Graph& model, const Sizes& sizes, const runtime::Random& random) {
  NamedElements sources;
  for (const Op op : {Op::Input, Op::Label, Op::Param})
    for (const Value source : model.nodesOf(op))
      sources[source->name] = seededElements(source, sizes, random);
  return sources;
}

std::optional<int64_t> shortestTable(Value input, const Sizes& sizes) {
  const Graph& graph = *input->graph;
  std::vector<bool> dependsOnInput(graph.nodes().size());
  std::optional<int64_t> shortest;
  for (const Value node : graph.nodes()) {
    dependsOnInput[node->id] = node == input || std::ranges::any_of(node->operands, [&](Value x) {
                                 return dependsOnInput[x->id];
                               });
    if (node->op != Op::CheckIndex || !dependsOnInput[node->operands[0]->id])
      continue;
    const Graph end = pruned(graph, {{.value = node->operands[1]}});
    const auto length = static_cast<int64_t>(interpret(end, {}, sizes).front().front());
    shortest = std::min(shortest.value_or(length), length);
  }
  return shortest;
}

bool takesSizes(const Graph& model, const Sizes& sizes) {
  const Sizes some = sizes.withBatch(std::max<int64_t>(sizes.batch, 1));
  return std::ranges::all_of(conditionsOf(model),
                             [&](const Extent& condition) { return condition.at(some) >= 0; });
}

} // namespace nnc

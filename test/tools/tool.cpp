#include "tool.h"

#include <algorithm>
#include <limits>

namespace nnc::test {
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
uint64_t classCount(const Graph& model) {
  int64_t classes = std::numeric_limits<int32_t>::max();
  for (const Result& output : model.resultsOf(Result::Role::Output))
    if (output.value->rank() > 1)
      classes = std::min(classes, output.value->shape[1].fixed());
  return static_cast<uint64_t>(classes);
}

Elements seeded(Value source, int64_t count, runtime::Random random) {
  if (const auto& given = source->parameter.values)
    return {given->begin(), given->end()};
  const uint64_t classes = source->dtype == DType::I32 ? classCount(*source->graph) : 2;
  Elements elements(static_cast<size_t>(elementCount(dimsAt(source->shape, {count}))));
  for (Number& element : elements) {
    if (source->op == Op::Param)
      element = drawParameter(source->parameter, random);
    else if (source->op == Op::Label || source->dtype == DType::I32)
      element = static_cast<double>(random.below(classes)); // Every loss takes 0 and 1.
    else
      element = random.uniform(-2, 2);
  }
  return elements;
}

} // namespace

runtime::Random randomFrom(const Arguments& arguments) {
  const auto seed = arguments.integer(kSeed, 0, std::numeric_limits<int64_t>::max());
  return runtime::Random(static_cast<uint64_t>(seed.value_or(0)));
}

NamedElements seededSources(const Graph& model, int64_t count, const runtime::Random& random) {
  NamedElements sources;
  for (const Op op : {Op::Input, Op::Label, Op::Param})
    for (const Value source : model.nodesOf(op))
      sources[source->name] = seeded(source, count, random.split(source->name));
  return sources;
}

int runTool(const Command& command, int argc, char** argv) {
  try {
    command.run(parseArguments(command, {argv + 1, argv + argc}));
    return 0;
  } catch (const UsageError& error) {
    fmt::print(stderr, "{}\nusage: {} {}\n{}\n\n{}", error.what(), command.name, command.synopsis,
               command.summary, describeOptions(command));
    return 2;
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}: {}\n", command.name, error.what());
    return 1;
  }
}

} // namespace nnc::test

#include "driver/training/run_identity.h"

#include "compile/signature.h"
#include "data/checksum.h"
#include "runtime/files.h"

#include <fmt/format.h>

#include <utility>

namespace nnc {
namespace {

constexpr std::string_view kChecksumOf = "the checksum of ";
constexpr const char* kModel = "the checksum of the model";
constexpr const char* kSource = "the checksum of the model's source";

/// Of what the model computes, whatever its comments and layout are.
uint32_t checksumOf(const Graph& model) {
  uint32_t sum = 0;
  const Graph live = livePart(model);
  for (const Value node : live.nodes()) {
    std::string text =
        fmt::format("{} {} {} {} {} {} {} {}", infoOf(node->op).name, node->name,
                    nameOf(node->dtype), toString(node->shape), toString(node->reduction),
                    infoOf(node->combiner).name, node->axis, node->fill);
    for (const Value operand : node->operands)
      text += fmt::format(" %{}", operand->id);
    for (const IndexMap& map : node->maps)
      for (const Affine& index : map)
        text +=
            ", " + toString(index, [](size_t variable) { return fmt::format("i{}", variable); });
    sum = data::checksum(text, sum);
    if (node->values) {
      const std::span bytes = node->values->bytes();
      sum = data::checksum({reinterpret_cast<const char*>(bytes.data()), bytes.size()}, sum);
    }
  }
  return sum;
}

} // namespace

void addChecksums(RunState& state, const Samples& samples, const Graph& model,
                  std::span<const std::string> modelFiles) {
  const auto add = [&](std::string_view what, uint32_t sum) {
    state.settings[fmt::format("{}{}", kChecksumOf, what)] = std::to_string(sum);
  };
  const auto [inputs, labels] = samples.training.checksums();
  add("the data", inputs);
  add("the labels", labels);
  if (samples.validation) {
    const auto [validationInputs, validationLabels] = samples.validation->checksums();
    add("the validation data", validationInputs);
    add("the validation labels", validationLabels);
  }

  uint32_t source = 0;
  for (const std::string& path : modelFiles)
    source = data::checksum(runtime::MappedFile(path).bytes(), source);
  for (const Option& option : kOptionsOfModel)
    if (const auto given = state.options.find(std::string(option.flag));
        given != state.options.end())
      source = data::checksum(fmt::to_string(fmt::join(given->second, " ")), source);
  state.settings[kSource] = std::to_string(source);
  state.settings[kModel] = std::to_string(checksumOf(model));
}

RunState continued(RunState saved, const RunState& fresh, const std::string& checkpoint) {
  constexpr std::string_view kAdvice = "or start a new run from its weights with --weights";
  // Another version of nnc may make another graph of the same source.
  if (const std::string& source = fresh.settings.at(kSource);
      std::exchange(saved.settings[kSource], source) == source)
    saved.settings.erase(kModel);

  std::vector<std::string> changed;
  for (const auto& [name, value] : fresh.settings) {
    const std::string& old = saved.settings.try_emplace(name, value).first->second;
    if (old == value)
      continue;
    if (!name.starts_with(kChecksumOf))
      fail("cannot resume from {}: {} was {}, and is now {}; repeat the run's options, {}",
           checkpoint, name, old, value, kAdvice);
    changed.push_back(name.substr(kChecksumOf.size()));
  }
  if (!changed.empty())
    fail("cannot resume from {}: {} changed since it was saved; undo that, {}", checkpoint,
         fmt::join(changed, " and "), kAdvice);
  saved.options = fresh.options;
  return saved;
}

} // namespace nnc

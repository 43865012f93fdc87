#include "compile/bounds.h"

#include "codegen/c_names.h"
#include "graph/sizes.h"

#include <fmt/format.h>

namespace nnc {

std::string sizeNamed(const LoadedModel& model, const std::string& name) {
  const std::map<std::string, std::string> inC = sizeNamesInC(model.graph.sizes);
  if (name == kBatchName || inC.contains(name))
    return name;
  std::vector<std::string> known;
  for (const auto& [size, field] : inC) {
    if (field == name)
      return size;
    known.push_back(field);
  }
  for (const auto& [declared, extent] : model.declaredSizes)
    if (declared == name || toIdentifier(declared, "size") == name)
      return extent.asSize().value_or("");
  if (known.empty())
    fail("the model has no size '{}', nor any other but the batch", name);
  fail("the model has no size '{}'; its sizes are {}", name, fmt::join(known, ", "));
}

void setBounds(LoadedModel& model, const std::vector<Sizes::Size>& bounds) {
  std::map<std::string, int64_t> least;
  for (const auto& [name, bound] : bounds) {
    int64_t& value = least.try_emplace(sizeNamed(model, name), bound).first->second;
    value = std::min(value, bound);
  }
  for (const auto& [size, bound] : least)
    if (!size.empty())
      model.graph.sizes.set(size, bound);
}

void requireBounds(const Graph& model) {
  const std::map<std::string, std::string> inC = sizeNamesInC(model.sizes);
  std::string options;
  for (const auto& [name, bound] : model.sizes.others)
    if (bound == 0)
      options += fmt::format(" --max {}=N", inC.at(name));
  if (!options.empty())
    fail(
        "memory is planned when compiling, so each size that varies needs its largest value; add{}",
        options);
}

void checkBounds(const Graph& model) {
  const std::map<std::string, std::string> inC = sizeNamesInC(model.sizes);
  for (const Extent& condition : conditionsOf(model)) {
    if (condition.range(model.sizes).high >= 0)
      continue;
    std::vector<std::string> bounds;
    for (const std::string& size : condition.sizes())
      bounds.push_back(size == kBatchName
                           ? fmt::format("--batch {}", model.sizes.batch)
                           : fmt::format("--max {}={}", inC.at(size), model.sizes[size]));
    fail("the model's layers cannot take any size within {}", fmt::join(bounds, " "));
  }
}

} // namespace nnc

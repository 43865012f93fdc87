#include "frontend/onnx/advice.h"

#include "frontend/onnx/faults.h"

#include <fmt/format.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>

#include <algorithm>

namespace nnc::onnx {
namespace {

/// Nobody would type a larger input.
constexpr int64_t kMaxTypedElements = 16;
constexpr size_t kMaxCuts = 12;

/// With its value quoted if a shell needs that.
std::string option(std::string_view name, const std::string& value) {
  const auto isPlain = [](char c) {
    return llvm::isAlnum(c) || llvm::StringRef("_./:=,+-").contains(c);
  };
  const std::string_view quote = std::ranges::all_of(value, isPlain) ? "" : "'";
  return fmt::format(" {} {}{}{}", name, quote, printable(value), quote);
}

} // namespace

std::string adviceOnSizes(const std::vector<std::string>& sizes, const Graph& graph) {
  std::string options;
  for (const Value input : graph.nodesOf(Op::Input)) {
    std::vector<std::string> extents;
    bool isConcerned = false;
    for (const Extent& extent : input->shape) {
      const bool isWanted = extent.asSize() && llvm::is_contained(sizes, *extent.asSize());
      extents.push_back(isWanted ? "N" : toString(extent));
      isConcerned |= isWanted;
    }
    if (isConcerned)
      options += option("--shape", fmt::format("{}={}", input->name, fmt::join(extents, ",")));
  }
  return "; give numbers for N in" + options;
}

std::string adviceOn(const NotKnown& fault, const Graph& graph) {
  if (fault.inputs.empty())
    return adviceOnSizes(fault.sizes, graph);
  std::string options;
  for (const Value input : graph.nodesOf(Op::Input)) {
    if (!llvm::is_contained(fault.inputs, input->name))
      continue;
    const Extent count = productOf(input->shape).substitute({{std::string(kBatchName), 1}});
    if (!isAlwaysAtMost(count, kMaxTypedElements))
      return {};
    options += option("--set", input->name + (count == 1 ? "=VALUE" : "=VALUES"));
  }
  return "; add" + options;
}

std::string adviceOnCuts(const Scope& scope, const Needs& needs,
                         const std::vector<std::string>& outputs) {
  const auto isLost = [&](const std::string& name) {
    return needs.names.contains(name) && !(scope.defines(name) && scope.isAvailable(name));
  };
  std::vector<std::string> cuts;
  const auto consider = [&](const std::string& name) {
    const Value value = scope.computedValue(name);
    if (value && value->op != Op::Input && scope.folder().readsInputs(value) &&
        !llvm::is_contained(cuts, name) && cuts.size() < kMaxCuts)
      cuts.push_back(name);
  };
  for (const ModelNode* node : needs.nodes)
    if (std::ranges::any_of(node->outputs, isLost))
      std::ranges::for_each(namesReadBy(*node), consider);
  std::ranges::for_each(outputs, consider);
  std::string options;
  for (const std::string& name : cuts)
    options += option("--cut", name);
  const bool helps = !cuts.empty() && std::ranges::any_of(outputs, isLost);
  return helps ? "\nTo compile what comes before these, add" + options : "";
}

std::string adviceOnBounds(const Graph& graph, const std::vector<std::string>& bounded) {
  std::string options;
  for (const Sizes::Size& size : graph.sizes.others)
    if (!llvm::is_contained(bounded, size.name))
      options += option("--max", size.name + "=N");
  return options.empty() ? "" : "\nA size that varies also needs its largest value:" + options;
}

} // namespace nnc::onnx

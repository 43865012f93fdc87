#include "frontend/input_options.h"

#include "frontend/load_model.h"
#include "graph/build.h"
#include "graph/rewrite.h"

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>

#include <algorithm>
#include <charconv>

namespace nnc {
namespace {

/// A number, a size's name, or "?" or -1 for a size without one.
std::optional<Extent> parseExtent(llvm::StringRef text, llvm::StringRef input, size_t axis) {
  if (text == "?" || text == "-1")
    return axis == 0 ? kBatch : Extent::ofSize(fmt::format("{}_{}", input.str(), axis));
  if (int64_t number = 0; !text.getAsInteger(10, number))
    return number >= 1 ? std::optional<Extent>(number) : std::nullopt;
  const bool isName = !text.empty() && !llvm::isDigit(text.front()) &&
                      llvm::all_of(text, [](char c) { return llvm::isAlnum(c) || c == '_'; });
  return isName ? std::optional(Extent::ofSize(text.str())) : std::nullopt;
}

/// "batch,3,height,width", "[1, 3, 224, 224]" or "1x3x224x224"; empty if it is none of these.
Shape parseShape(llvm::StringRef text, llvm::StringRef input) {
  const bool usesX =
      !text.contains(',') && llvm::any_of(text.split('x').second.take_front(), llvm::isDigit);
  Shape shape;
  for (const llvm::StringRef part : llvm::split(text.trim("[]() "), usesX ? 'x' : ',')) {
    const std::optional<Extent> extent = parseExtent(part.trim(), input, shape.size());
    if (!extent)
      return {};
    shape.push_back(*extent);
  }
  return shape;
}

/// "16000" or "[0.5, 1]"; empty if it is neither.
Elements parseElements(llvm::StringRef text, llvm::StringRef /*input*/) {
  Elements elements;
  for (llvm::StringRef part : llvm::split(text.trim("[]() "), ',')) {
    part = part.trim();
    Number number = part.equals_insensitive("true") ? 1 : 0;
    if (number == 0 && !part.equals_insensitive("false") &&
        std::from_chars(part.begin(), part.end(), number) !=
            std::from_chars_result{part.end(), std::errc()})
      return {};
    elements.push_back(number);
  }
  return elements;
}

template <typename Values>
std::map<std::string, Values> parseByInput(const std::vector<std::string>& options,
                                           std::string_view flag, std::string_view form,
                                           Values (*parse)(llvm::StringRef, llvm::StringRef)) {
  std::map<std::string, Values> byInput;
  for (const std::string& option : options) {
    const auto [input, text] = llvm::StringRef(option).rsplit('=');
    const Values values = parse(text, input);
    if (input.empty() || values.empty())
      throw MalformedOption(fmt::format("{} takes {}, but got '{}'", flag, form, option));
    if (!byInput.emplace(input.str(), values).second)
      throw MalformedOption(fmt::format("{} is given twice for '{}'", flag, input.str()));
  }
  return byInput;
}

Value constantFor(Graph& graph, Value input, const Elements& elements) {
  Shape stored = input->shape;
  std::ranges::replace_if(
      stored, [&](const Extent& x) { return !x.isFixed() || elements.size() == 1; }, 1);
  if (productOf(stored) != std::ssize(elements))
    fail("--set gives {} numbers, but '{}' is {}", elements.size(), input->name,
         toString(input->shape));
  for (const Number element : elements)
    if (!isFloat(input->dtype) && convertedTo(input->dtype, element) != element)
      fail("--set gives {}, but '{}' is {}", element, input->name, nameOf(input->dtype));
  return broadcastTo(constant(graph, stored, Literal(input->dtype, elements)), input->shape);
}

bool anyHasSize(const std::vector<Value>& nodes, std::string_view size) {
  return std::ranges::any_of(nodes, [&](Value node) {
    return std::ranges::any_of(node->shape, [&](const Extent& x) { return x.dependsOn(size); });
  });
}

} // namespace

std::map<std::string, Shape> parseShapes(const std::vector<std::string>& options) {
  return parseByInput(options, "--shape", "INPUT=DIMS, such as image=batch,3,224,224", parseShape);
}

std::map<std::string, Elements> parseConstants(const std::vector<std::string>& options) {
  return parseByInput(options, "--set", "INPUT=NUMBERS, such as sr=16000", parseElements);
}

Graph withConstantInputs(const Graph& graph, const std::map<std::string, Elements>& constants) {
  std::vector<std::string> inputs;
  for (const Value input : graph.nodesOf(Op::Input))
    inputs.push_back(input->name);
  for (const auto& [name, elements] : constants)
    if (std::ranges::count(inputs, name) == 0)
      fail("--set names '{}', but the model's inputs are {}", name, fmt::join(inputs, ", "));

  Graph changed = rewrite(graph, [&](Rewriter& rewriter, Value old) {
    return old->op == Op::Input && constants.contains(old->name)
               ? constantFor(rewriter.graph(), old, constants.at(old->name))
               : Value();
  });
  for (const Sizes::Size& size : changed.sizes.others)
    if (!anyHasSize(changed.nodesOf(Op::Input), size.name))
      fail("--set leaves no input with the size '{}'", size.name);
  return changed;
}

} // namespace nnc

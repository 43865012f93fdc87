#include "driver/training/data_options.h"

#include "compile/signature.h"
#include "driver/training/diagnosis.h"

#include <filesystem>

namespace nnc {
namespace {

/// The inputs that lead to a test for NaN, as in `impute` or ONNX's Imputer.
std::set<std::string> imputedInputs(const Graph& model) {
  std::set<std::string> inputs;
  std::vector<bool> isTested(model.nodes().size());
  for (size_t id = isTested.size(); id-- > 0;) {
    const Value node = model.nodes()[id];
    const bool testsForNan = node->op == Op::Equal && node->operands[0] == node->operands[1];
    if (!testsForNan && !isTested[id])
      continue;
    for (const Value operand : node->operands)
      isTested[operand->id] = true;
    if (node->op == Op::Input)
      inputs.insert(node->name);
  }
  return inputs;
}

} // namespace

bool isPath(const std::string& value) {
  // A long list of columns is too long for a name, which is no error here.
  std::error_code ignored;
  return std::filesystem::exists(value, ignored);
}

data::Request inputFiles(const Arguments& arguments, const Option& paths, const Graph& model) {
  return {.paths = arguments.all(paths),
          .columns = arguments.list(kColumns),
          .encoding = arguments.text(kEncoding).value_or(""),
          .imputed = imputedInputs(model)};
}

data::Request dataFiles(const Arguments& arguments, const Graph& model) {
  const Signature signature = signatureOf(model);
  data::Request request = inputFiles(arguments, kData, model);
  request.labelSources = arguments.all(kLabels);
  request.takesProbabilities = hasLayer(model, {"binary_cross_entropy"}) &&
                               !hasLayer(model, {"hinge", "perceptron", "hebb"});
  if (request.paths.size() != signature.inputs.size())
    failUsage("the model needs one --data for each of its {} inputs, but got {}",
              signature.inputs.size(), request.paths.size());
  if (arguments.has(kLabels) && request.labelSources.size() != signature.labels.size())
    failUsage("the model needs one --labels for each of its {} losses, but got {}",
              signature.labels.size(), request.labelSources.size());
  return request;
}

} // namespace nnc

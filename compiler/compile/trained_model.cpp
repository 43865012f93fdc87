#include "compile/trained_model.h"

#include "compile/description.h"
#include "compile/signature.h"
#include "graph/rewrite.h"
#include "passes/specialize.h"
#include "support/error.h"

#include <map>

namespace nnc {

runtime::Parameters loadModelParameters(const std::string& name, const Signature& signature,
                                        const std::optional<std::string>& weightsFile) {
  const Description description(name,
                                {.parameters = signature.parameters,
                                 .parametersSize = signature.parametersSize,
                                 .unused = signature.unused},
                                Sizes());
  return loadParameters(description.model(), weightsFile);
}

TrainedModel trainedModel(const Graph& model, const std::optional<std::string>& weightsFile) {
  const Signature whole = signatureOf(model);
  if (!weightsFile) {
    if (!carriesWeights(whole))
      fail("{} does not carry its weights, so it needs a weights file", model.name);
    return {forInference(model)};
  }
  runtime::Parameters loaded = loadModelParameters(model.name, whole, weightsFile);
  std::map<std::string, const float*> starts;
  for (const ParameterInfo& info : whole.parameters)
    starts[info.tensor.name] = loaded.block.floats() + info.offset;
  const auto valuesOf = [&](Value parameter) {
    const float* first = starts.at(parameter->name);
    return std::make_shared<std::vector<float>>(first,
                                                first + elementCount(fixed(parameter->shape)));
  };
  return {withParameters(forInference(model), valuesOf), std::move(loaded.metadata)};
}

Graph withParameters(const Graph& graph, const std::function<ParameterValues(Value)>& valuesOf) {
  return rewrite(graph, [&](Rewriter& rewriter, Value old) {
    if (old->op != Op::Param)
      return Value();
    Operation given = *old;
    given.parameter.init = Parameter::Init::Given;
    given.parameter.values = valuesOf(old);
    return rewriter.copy(old, std::move(given));
  });
}

} // namespace nnc

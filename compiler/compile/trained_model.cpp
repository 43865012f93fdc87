#include "compile/trained_model.h"

#include "compile/description.h"
#include "compile/signature.h"
#include "compile/weights.h"
#include "graph/rewrite.h"
#include "passes/specialize.h"
#include "support/error.h"

#include <map>

namespace nnc {

TrainedModel trainedModel(const Graph& model, const std::optional<std::string>& weightsFile) {
  const Signature whole = signatureOf(model);
  if (!weightsFile) {
    if (!carriesWeights(whole))
      fail("{} does not carry its weights, so it needs a weights file", model.name);
    return {forInference(model)};
  }
  const Description description(model.name,
                                {.parameters = whole.parameters,
                                 .parametersSize = whole.parametersSize,
                                 .unused = whole.unused},
                                Sizes());
  runtime::Parameters loaded = loadParameters(description.model(), weightsFile);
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

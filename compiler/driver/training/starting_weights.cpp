#include "driver/training/starting_weights.h"

#include "driver/model_options.h"
#include "driver/training/data_options.h"
#include "driver/training/fresh_start.h"
#include "driver/training/parameter_patterns.h"
#include "driver/training/train_options.h"
#include "driver/weights.h"

#include <algorithm>
#include <set>

namespace nnc {

StartingWeights::StartingWeights(const Arguments& arguments, const Signature& signature)
    : path_(arguments.text(kWeights)), hasWeights_(hasWeights(arguments, signature)),
      choosesColumns_(arguments.has(kColumns)),
      carriedNames_(path_ ? data::Names() : namesOfWeights(arguments)) {
  std::vector<std::string> names = parameterNames(signature);
  // Patterns may also name layers that only the file has, such as an old head.
  if (arguments.has(kReset) && path_) {
    const std::set<std::string> own(names.begin(), names.end());
    const runtime::SafetensorsFile file(*path_);
    for (const auto& [name, tensor] : file.tensors())
      if (!own.contains(name))
        names.push_back(name);
  }
  reset_ = selectParameters(arguments, kReset, names);
  std::ranges::sort(reset_);
}

void StartingWeights::forgetCarriedValues(const Graph& model, Signature& signature) const {
  const std::map<std::string, Parameter> starts = freshStarts(model);
  for (ParameterInfo& info : signature.parameters) {
    const std::string& name = info.tensor.name;
    if (info.parameter.init != Parameter::Init::Given || !std::ranges::binary_search(reset_, name))
      continue;
    if (starts.contains(name))
      info.parameter = starts.at(name);
    else if (!path_)
      fail("--reset cannot start '{}' afresh: the model has its values, and no rule for new ones",
           name);
  }
}

void StartingWeights::loadInto(runtime::Trainer& trainer) const {
  if (path_)
    trainer.load(*path_, reset_);
  data::Names names = path_ ? namesIn(trainer.metadata()) : carriedNames_;
  // A new head may have new classes, and with a choice of columns the inputs may be new too.
  if (!reset_.empty()) {
    names.classes.clear();
    names.labelColumns.clear();
    if (choosesColumns_)
      names.columns.clear();
  }
  trainer.metadata() = {{data::namesKey, data::encodeNames(names)}};
}

} // namespace nnc

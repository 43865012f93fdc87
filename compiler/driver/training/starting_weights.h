#pragma once

#include "codegen/model_plan.h"
#include "data/names.h"
#include "driver/command_line.h"
#include "runtime/trainer.h"

namespace nnc {

/// What --weights and --reset say that a run starts from.
class StartingWeights {
public:
  /// Throws UserError for a pattern that matches nothing.
  StartingWeights(const Arguments& arguments, const Signature& signature);

  /// Takes from the parameters that are reset any values that `model` carries for them.
  void forgetCarriedValues(const Graph& model, Signature& signature) const;
  /// Loads the file, if there is one, with those of its class and column names that still apply.
  void loadInto(runtime::Trainer& trainer) const;
  /// Whether the outputs keep the meaning that earlier training gave them.
  bool keepsClasses() const { return hasWeights_ && reset_.empty(); }

private:
  std::optional<std::string> path_;
  /// Sorted names of tensors.
  std::vector<std::string> reset_;
  bool hasWeights_;
  bool choosesColumns_;
  data::Names carriedNames_;
};

} // namespace nnc

#pragma once

#include "driver/model_options.h"

namespace nnc::python {

/// A model that is loaded but not compiled, with the options of `nnc compile` or `nnc train`.
struct Source {
  /// `words` are what would follow the command's name.
  Source(const std::vector<std::string>& words, bool trains);

  /// What the code depends on, apart from the words, the model's files and nnc itself.
  std::string describeMachine() const;
  /// An object without weights.
  std::string generateCode() const;
  /// Loads what `generateCode` has returned, in this process or another. Its parameters get the
  /// values that the model carries.
  JitModel load(std::string_view code) const;

  Arguments arguments;
  LoadedModel model;
  CompileOptions options;
  /// What calibration found, as --calibrated takes it. Empty unless the precision is int8.
  std::string calibration;
  /// Without the tensors that are state.
  Signature signature;
  /// Shared by all models that ask for as many threads, whose workers would otherwise compete.
  std::shared_ptr<const nnc_pool> pool;
};

} // namespace nnc::python

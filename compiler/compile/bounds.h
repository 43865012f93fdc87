#pragma once

#include "frontend/load_model.h"

/// The largest values of a model's run-time sizes.
namespace nnc {

/// The size of the model that a user means by `name`: its own name, its name in C, or that of an
/// axis which has become the same. Empty if that axis has become a number. Throws UserError if the
/// name means nothing.
std::string sizeNamed(const LoadedModel& model, const std::string& name);

/// Of several bounds for one size, the least holds.
void setBounds(LoadedModel& model, const std::vector<Sizes::Size>& bounds);

/// Throws UserError, which shows the options to add, unless each size has a bound.
void requireBounds(const Graph& model);

/// Throws UserError if the layers can take no sizes within the bounds, the batch's included.
void checkBounds(const Graph& model);

} // namespace nnc

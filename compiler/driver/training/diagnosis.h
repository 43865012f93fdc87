#pragma once

#include "driver/training/evaluator.h"

/// Whether training failed, and why it may have.
namespace nnc {

bool hasLayer(const Graph& model, std::initializer_list<std::string_view> kinds);

/// Whether any output does better than it could by ignoring the inputs, or has nothing to learn.
bool beatsConstantAnswer(const Evaluation& evaluation, const Graph& model);

/// Says which inputs or labels are far from unit scale without a layer that mends it, if any are.
std::optional<std::string> findBadScale(const Graph& model, const data::Dataset& data);

/// Whether a batch of one sample would give batch norm a single value for each channel.
bool needsSeveralSamples(const Graph& model, const std::vector<std::string>& frozen);

} // namespace nnc

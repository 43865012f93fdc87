#pragma once

#include "codegen/model_plan.h"

/// Models that hand a value from each call to the next.
namespace nnc {

/// The output becomes the next call's input.
struct StateLink {
  std::string input;
  std::string output;
};

/// Moves the linked tensors from the signature's inputs and outputs to its state. Throws UserError
/// if a link does not fit.
void separateState(Signature& signature, const std::vector<StateLink>& links);

/// Has the model and its signature take a piece at a time along a size, known by its own name or
/// its name in C. Returns the links of the inputs and outputs that they gain.
std::vector<StateLink> makeStreaming(Graph& model, Signature& signature, const std::string& size);

/// The model with the batch as the first axis of these tensors, so that each sample's part of them
/// lies in one piece.
Graph withStateByStream(const Graph& model, const std::vector<StateInfo>& states);

} // namespace nnc

#pragma once

#include "driver/training/run_state.h"
#include "driver/training/samples.h"

/// What shows that a resumed run is the one that its checkpoint came from.
namespace nnc {

/// Entries for RunState::settings, with checksums of the samples and the model.
/// `modelFiles` are those that the model was read from.
void addChecksums(RunState& state, const Samples& samples, const Graph& model,
                  std::span<const std::string> modelFiles);

/// `saved`, with the options of `fresh`. Fails if their settings differ.
RunState continued(RunState saved, const RunState& fresh, const std::string& checkpoint);

} // namespace nnc

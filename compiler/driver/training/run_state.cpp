#include "driver/training/run_state.h"

#include "runtime/safetensors.h"
#include "support/error.h"

#include <nlohmann/json.hpp>

namespace nnc {

// NOLINTBEGIN(readability-identifier-naming)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(EpochRecord, epoch, loss, validationLoss, validationAccuracy)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PlateauWatch, epochsInRound, lossSumInRound, rounds, staleRounds,
                                   plateaus, firstLoss, bestLoss)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RunState, settings, epochsDone, samplesDone, lossSum, plateau,
                                   kept, history)
// NOLINTEND(readability-identifier-naming)

std::string encodeRunState(const RunState& state) {
  nlohmann::json json = state;
  json["options"] = state.options;
  json["isUseless"] = state.isUseless;
  return json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

RunState decodeRunState(const std::string& text, const std::string& checkpoint) {
  try {
    const auto json = nlohmann::json::parse(text);
    auto state = json.get<RunState>();
    state.options = json.value("options", state.options);
    state.isUseless = json.value("isUseless", false);
    return state;
  } catch (const nlohmann::json::exception&) {
    fail("{} is damaged, or was not written by nnc train", checkpoint);
  }
}

SavedState::SavedState(const std::string& checkpoint) {
  runtime::Metadata metadata = runtime::SafetensorsFile(checkpoint).metadata();
  run = decodeRunState(metadata["nnc.checkpoint.notes"], checkpoint);
  optimizer = metadata["nnc.checkpoint.optimizer"];
}

} // namespace nnc

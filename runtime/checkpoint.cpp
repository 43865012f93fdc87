// The trainer's checkpoints; docs/training.md describes the format.

#include "runtime/error.h"
#include "runtime/optimizer.h"
#include "runtime/trainer.h"

#include <charconv>

namespace nnc::runtime {
namespace {

constexpr std::string_view kCheckpointVersion = "1";
constexpr const char* kOptimizerKey = "nnc.checkpoint.optimizer";
constexpr const char* kSeedKey = "nnc.checkpoint.seed";
constexpr const char* kBatchesKey = "nnc.checkpoint.batches";
constexpr const char* kStepsKey = "nnc.checkpoint.steps";
constexpr const char* kNotesKey = "nnc.checkpoint.notes";
constexpr const char* kKeptPrefix = "kept:";

std::string momentPrefix(size_t moment) {
  return "moment" + std::to_string(moment + 1) + ":";
}

/// Removes an entry that every checkpoint has.
std::string take(Metadata& metadata, const char* key, const std::string& path) {
  const auto entry = metadata.extract(key);
  if (!entry)
    raise(NNC_ERROR_FILE, path, " is not a training checkpoint: its metadata has no ", key);
  return entry.mapped();
}

uint64_t takeNumber(Metadata& metadata, const char* key, const std::string& path) {
  const std::string text = take(metadata, key, path);
  uint64_t number = 0;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, number) != std::from_chars_result{end, std::errc{}})
    raise(NNC_ERROR_FILE, path, " is damaged: ", key, " is not a number");
  return number;
}

} // namespace

TensorTable Trainer::checkpointTensors(const State& state, float* kept) const {
  // Only a fresh state is ever filled through the table, and none of that is on a GPU yet.
  const auto blockOf = [](const Mirror& mirror) { return const_cast<float*>(mirror.read()); };
  TensorTable table;
  for (const nnc_parameter& parameter : parametersOf(model_)) {
    table.add(parameter, blockOf(state.parameters));
    if (kept != nullptr)
      table.add(parameter, kept, kKeptPrefix);
    if (parameter.offset < training_.trainable_size)
      for (size_t i = 0; i < state.moments.size(); ++i)
        table.add(parameter, blockOf(state.moments[i]), momentPrefix(i));
  }
  return table;
}

void Trainer::saveCheckpoint(const std::string& path, const std::string& notes,
                             const float* kept) const {
  requireParameters();
  Metadata metadata = state_.metadata;
  metadata[kCheckpointKey] = kCheckpointVersion;
  metadata[kOptimizerKey] = nameOf(optimizer_);
  metadata[kSeedKey] = std::to_string(state_.seed);
  metadata[kBatchesKey] = std::to_string(state_.batches);
  metadata[kStepsKey] = std::to_string(state_.steps);
  metadata[kNotesKey] = notes;
  checkpointTensors(state_, const_cast<float*>(kept)).write(path, std::move(metadata));
}

Trainer::Attachment Trainer::restoreCheckpoint(const std::string& path) {
  const SafetensorsFile file(path);
  Metadata metadata = file.metadata();
  if (const std::string version = take(metadata, kCheckpointKey, path);
      version != kCheckpointVersion)
    raise(NNC_ERROR_FILE, path, " is a checkpoint of version ", version,
          "; this nnc reads version ", kCheckpointVersion);
  if (const std::string name = take(metadata, kOptimizerKey, path); name != nameOf(optimizer_))
    raise(NNC_ERROR_FILE, path, " was trained with the optimizer ", name, ", not ",
          nameOf(optimizer_));

  Attachment attachment{take(metadata, kNotesKey, path)};
  if (const auto next = file.tensors().lower_bound(kKeptPrefix);
      next != file.tensors().end() && next->first.starts_with(kKeptPrefix))
    attachment.kept = Buffer::ofFloats(model_.parameters_size);

  State state = freshState(Buffer::ofFloats(model_.parameters_size), {},
                           takeNumber(metadata, kSeedKey, path));
  state.batches = takeNumber(metadata, kBatchesKey, path);
  state.steps = takeNumber(metadata, kStepsKey, path);
  state.metadata = std::move(metadata);
  // A parameter that no longer trains keeps its values, and has no use for its moments.
  Scopes ignored;
  for (const nnc_parameter& parameter : parametersOf(model_))
    if (parameter.offset >= training_.trainable_size)
      for (size_t i = 0; i < state.moments.size(); ++i)
        ignored.insert(momentPrefix(i) + parameter.tensor.name);
  checkpointTensors(state, attachment.kept.floats()).read(file, model_.name, ignored);
  adopt(std::move(state), {});
  return attachment;
}

} // namespace nnc::runtime

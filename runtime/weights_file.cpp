#include "runtime/weights_file.h"

#include "runtime/error.h"

#include <algorithm>

namespace nnc::runtime {
namespace {

constexpr const char* kVersionKey = "nnc.version";
constexpr std::string_view kVersion = "1";

std::string toString(const std::vector<int64_t>& shape) {
  std::string text;
  for (int64_t extent : shape)
    text += (text.empty() ? "" : ", ") + std::to_string(extent);
  return "[" + text + "]";
}

void checkFormatVersion(const SafetensorsFile& file) {
  const auto version = file.metadata().find(kVersionKey);
  if (version != file.metadata().end() && version->second != kVersion)
    raise(NNC_ERROR_FILE, file.path(), " has format version ", version->second,
          "; this nnc reads version ", kVersion);
}

/// `tensor` itself, and the layers that it lies in.
std::vector<std::string_view> scopesOf(std::string_view tensor) {
  std::vector<std::string_view> scopes{tensor};
  for (size_t dot = tensor.find('.'); dot != tensor.npos; dot = tensor.find('.', dot + 1))
    scopes.push_back(tensor.substr(0, dot));
  return scopes;
}

void checkScopes(Scopes unmatched, const nnc_model& model, const SafetensorsFile& file) {
  const auto match = [&](std::string_view tensor) {
    for (const std::string_view scope : scopesOf(tensor))
      if (const auto found = unmatched.find(scope); found != unmatched.end())
        unmatched.erase(found);
  };
  for (const nnc_parameter& parameter : parametersOf(model))
    match(parameter.tensor.name);
  for (const auto& [name, tensor] : file.tensors())
    match(name);
  if (!unmatched.empty())
    raise(NNC_ERROR_ARGUMENT, "neither ", model.name, " nor ", file.path(),
          " has a layer or parameter '", *unmatched.begin(), "'");
}

std::string summarize(const std::vector<std::string>& lines) {
  constexpr size_t kShown = 8;
  if (lines.size() == 1)
    return " " + lines.front();
  std::string text;
  for (size_t i = 0; i < std::min(lines.size(), kShown); ++i)
    text += "\n  " + lines[i];
  if (lines.size() > kShown)
    text += "\n  and " + std::to_string(lines.size() - kShown) + " more";
  return text;
}

} // namespace

bool isWithin(std::string_view tensor, const Scopes& scopes) {
  return std::ranges::any_of(scopesOf(tensor),
                             [&](std::string_view scope) { return scopes.contains(scope); });
}

void TensorTable::add(const nnc_parameter& parameter, float* block, const std::string& prefix) {
  const nnc_tensor& tensor = parameter.tensor;
  entries_.push_back({prefix + tensor.name,
                      {tensor.shape, tensor.shape + tensor.rank},
                      {block + parameter.offset, tensor.size}});
}

std::vector<std::string> TensorTable::mismatches(const StoredTensors& stored,
                                                 const Scopes& ignored) const {
  std::vector<std::string> lines;
  std::vector<std::string> missing;
  std::set<std::string_view> expected;
  for (const NamedTensor& entry : entries_) {
    expected.insert(entry.name);
    const auto found = stored.find(entry.name);
    if (found == stored.end())
      missing.push_back("'" + entry.name + "' " + toString(entry.shape) + " is missing");
    else if (found->second.shape != entry.shape)
      lines.push_back("'" + entry.name + "' is " + toString(found->second.shape) +
                      " in the file and " + toString(entry.shape) + " in the model");
  }
  // Missing and extra tensors alternate, since seeing both usually shows a difference in naming.
  auto nextMissing = missing.begin();
  for (const auto& [name, tensor] : stored) {
    const bool isCounter = ("." + name).ends_with(".num_batches_tracked");
    if (expected.contains(name) || isCounter || isWithin(name, ignored))
      continue;
    if (nextMissing != missing.end())
      lines.push_back(*nextMissing++);
    lines.push_back("'" + name + "' " + toString(tensor.shape) + " is not in the model");
  }
  lines.insert(lines.end(), nextMissing, missing.end());
  return lines;
}

void TensorTable::read(const SafetensorsFile& file, const char* modelName,
                       const Scopes& ignored) const {
  checkFormatVersion(file);
  if (const auto lines = mismatches(file.tensors(), ignored); !lines.empty())
    raise(NNC_ERROR_FILE, file.path(), " does not fit ", modelName, ":", summarize(lines));
  for (const NamedTensor& entry : entries_) {
    file.readFloats(entry.name, entry.values);
    if (!allFinite(entry.values))
      raise(NNC_ERROR_NOT_FINITE, file.path(), ": '", entry.name,
            "' has values that are not finite (NaN, or infinite as a float)");
  }
}

void TensorTable::write(const std::string& path, Metadata metadata) const {
  for (const NamedTensor& entry : entries_)
    if (!allFinite(entry.values))
      raise(NNC_ERROR_NOT_FINITE, "'", entry.name, "' has values that are not finite, so ", path,
            " was not written");
  metadata[kVersionKey] = kVersion;
  metadata["format"] = "pt";
  writeSafetensors(path, entries_, metadata);
}

Parameters readParameters(const nnc_model& model, const std::string& path, const Scopes& skipped) {
  const SafetensorsFile file(path);
  if (file.metadata().contains(kCheckpointKey))
    raise(NNC_ERROR_FILE, path, " is a training checkpoint, not a weights file");
  checkScopes(skipped, model, file);

  Parameters result{Buffer::ofFloats(model.parameters_size), file.metadata()};
  TensorTable table;
  for (const nnc_parameter& parameter : parametersOf(model))
    if (!isWithin(parameter.tensor.name, skipped))
      table.add(parameter, result.block.floats());
  Scopes ignored(model.unused, model.unused + model.unused_count);
  ignored.insert(skipped.begin(), skipped.end());
  table.read(file, model.name, ignored);
  return result;
}

void writeParameters(const nnc_model& model, const float* block, const Metadata& metadata,
                     const std::string& path) {
  TensorTable table;
  for (const nnc_parameter& parameter : parametersOf(model))
    table.add(parameter, const_cast<float*>(block));
  table.write(path, metadata);
}

} // namespace nnc::runtime

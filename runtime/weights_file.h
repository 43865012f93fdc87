#pragma once

#include "runtime/buffer.h"
#include "runtime/numbers.h"
#include "runtime/safetensors.h"

#include <nnc/abi.h>

#include <set>
#include <span>

namespace nnc::runtime {

/// A model's block of parameters, and what its file says about it.
struct Parameters {
  Buffer block;
  Metadata metadata;
};

/// Names of layers or parameters.
using Scopes = std::set<std::string, std::less<>>;

/// Whether `tensor` is one of `scopes`, or lies in a layer that is.
bool isWithin(std::string_view tensor, const Scopes& scopes);

/// Reads a safetensors file into a block for `model`, of which only the name, the parameters and
/// the unused tensors matter. Throws nnc::Error unless the file has exactly the model's tensors,
/// all finite. Tensors of the layers or parameters named in `skipped` are ignored, and left zero.
Parameters readParameters(const nnc_model& model, const std::string& path,
                          const Scopes& skipped = {});

/// Writes what PyTorch's strict `load_state_dict` accepts, atomically.
void writeParameters(const nnc_model& model, const float* block, const Metadata& metadata,
                     const std::string& path);

inline std::span<const nnc_parameter> parametersOf(const nnc_model& model) {
  return {model.parameters, model.parameter_count};
}

/// The tensors of a file, each with the place in memory that holds its values.
class TensorTable {
public:
  /// Adds the part of `block` that belongs to `parameter`, under its name after `prefix`.
  void add(const nnc_parameter& parameter, float* block, const std::string& prefix = {});

  /// Fills the tensors. The file must have each of them, and no others except within `ignored`.
  void read(const SafetensorsFile& file, const char* modelName, const Scopes& ignored) const;
  /// Refuses values that are not finite.
  void write(const std::string& path, Metadata metadata) const;

private:
  std::vector<std::string> mismatches(const StoredTensors& stored, const Scopes& ignored) const;

  std::vector<NamedTensor> entries_;
};

/// Set in a checkpoint, and in no weights file.
inline constexpr const char* kCheckpointKey = "nnc.checkpoint";

} // namespace nnc::runtime

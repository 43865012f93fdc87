#pragma once

#include "loops/program.h"

#include <algorithm>
#include <optional>

namespace nnc {

/// A tensor that crosses the C interface.
struct TensorInfo {
  std::string name;
  /// With kBatch first, if it has a batch axis.
  Shape shape;
  DType dtype = DType::F32;

  static TensorInfo of(std::string name, Value node) {
    return {std::move(name), node->shape, node->dtype};
  }
  Dims sampleShape() const {
    return fixed({shape.begin() + (isBatched(shape) ? 1 : 0), shape.end()});
  }
  int64_t sampleSize() const { return elementCount(sampleShape()); }
};

struct ParameterInfo {
  TensorInfo tensor;
  Parameter parameter;
  /// In floats, from the start of the parameter block.
  int64_t offset = 0;
  /// Whether computing gradients updates it.
  bool isStatistic = false;
};

struct LabelInfo {
  TensorInfo tensor;
  /// An NNC_LABEL constant.
  int32_t kind = 0;
  size_t output = 0;
};

/// What a model shows to its callers; nnc/abi.h explains the fields.
struct Signature {
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
  std::vector<LabelInfo> labels;
  /// Trainable ones first.
  std::vector<ParameterInfo> parameters;
  int64_t trainableSize = 0;
  int64_t parametersSize = 0;
  int64_t statisticsOffset = 0;
  int64_t statisticsSize = 0;
  std::vector<std::string> unused;

  std::vector<TensorInfo> inputsAndLabels() const {
    std::vector<TensorInfo> tensors = inputs;
    for (const LabelInfo& label : labels)
      tensors.push_back(label.tensor);
    return tensors;
  }
};

/// What one entry point runs.
struct Routine {
  /// A program for each of the machine's CPUs, in their order, or one for a GPU.
  std::vector<loops::Program> versions;

  const loops::Program& best() const { return versions.front(); }
  bool runsOnGpu() const { return best().isForGpu; }
  int64_t batch() const { return best().batch; }
  /// The workspace that a caller brings, apart from each thread's scratch. It has room for
  /// aligning.
  int64_t fixedBytes() const { return mostOf(&loops::Program::sharedBytes) + loops::kAlignment; }
  int64_t scratchBytes() const { return mostOf(&loops::Program::scratchBytes); }

private:
  int64_t mostOf(int64_t loops::Program::* bytes) const {
    return (*std::ranges::max_element(versions, {}, bytes)).*bytes;
  }
};

/// The routines behind nnc_training.
struct TrainingPlan {
  Routine gradients;
  Routine gradientNorm;
  Routine sgd;
  Routine adam;
  std::optional<Routine> probe;
  /// What `probe` writes.
  std::vector<TensorInfo> probes;
  /// For a GPU.
  std::optional<Routine> saveStatistics;
  std::optional<Routine> guard;
};

/// Packed weights start with a fingerprint, padded so that the tensors after it are aligned.
inline constexpr int64_t kPackedHeaderBytes = loops::kAlignment;

/// A model, lowered: all that its object and header are generated from. The routines take the
/// arguments that nnc/abi.h lists for them.
struct ModelPlan {
  /// A C identifier: the prefix of exported symbols.
  std::string name;
  Signature signature;
  /// Identifies what the packed weights hold, and where.
  uint64_t fingerprint = 0;
  int64_t packedBytes = kPackedHeaderBytes;
  /// An object holds code for the routines that are present.
  std::optional<Routine> pack;
  std::optional<Routine> infer;
  std::optional<TrainingPlan> training;
  /// Packed weights to embed, or none.
  std::vector<char> weights;
  /// Which GPU the descriptor names.
  int device = 0;

  bool usesGpu() const { return infer && infer->runsOnGpu(); }
  /// Those that are present, with their names.
  std::vector<std::pair<std::string, const Routine*>> routines() const;
  std::string descriptorSymbol() const { return name + "_model"; }
  std::string weightsSymbol() const { return name + "_weights"; }
  std::string inferSymbol() const { return name + "_infer"; }
  std::string workspaceSymbol() const { return name + "_workspace_bytes"; }
};

} // namespace nnc

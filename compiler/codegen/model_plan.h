#pragma once

#include "graph/streaming.h"
#include "loops/program.h"

#include <algorithm>
#include <optional>

namespace nnc {

/// A tensor that crosses the C interface.
struct TensorInfo {
  std::string name;
  Shape shape;
  DType dtype = DType::F32;
  /// Whether it has no batch axis, and yet each sample of a call has its own.
  bool isRepeated = false;

  static TensorInfo of(std::string name, Value node) {
    return {std::move(name), node->shape, node->dtype};
  }

  /// With all the samples of a call.
  Shape wholeShape() const;
  /// The axis of `wholeShape` along which samples follow one another. Without one, the samples of a
  /// call share the tensor.
  std::optional<size_t> batchAxis() const;
  bool hasSamplesFirst() const { return isRepeated || isBatched(shape); }
  /// The elements from the start of one sample to that of the next.
  Extent sampleStride() const;
  Shape sampleShape() const;
  int64_t sampleSize(const Sizes& sizes = {}) const {
    return elementCount(dimsAt(sampleShape(), sizes));
  }

  bool operator==(const TensorInfo&) const = default;
};

// The constants of nnc/abi.h.
int32_t codeOf(DType dtype);
int32_t codeOf(Parameter::Init init);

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

/// A value that each sample of a call hands to the same sample of the next.
struct StateInfo {
  TensorInfo input;
  TensorInfo output;
  /// In bytes, from the start of a sample's state.
  int64_t offset = 0;

  int64_t bytes() const { return input.sampleSize() * bytesOf(input.dtype); }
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
  std::vector<StateInfo> states;
  int64_t stateBytes = 0;
  std::optional<Streaming> streaming;
  /// The batch is the most samples in one run.
  Sizes bounds;
  /// What must not be negative in a call.
  std::vector<Extent> conditions;
  /// Whether a call cannot be cut into several runs, as when its samples depend on each other.
  bool needsOneRun = false;

  /// The inputs, the outputs, then the labels.
  std::vector<TensorInfo> tensors() const;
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
  /// The arguments from `firstTensor` on, which depend on the call's count and sizes.
  std::vector<TensorInfo> tensors;
  size_t firstTensor = 0;
  /// After those, its programs take the old and the new value of each of these.
  std::vector<StateInfo> states;
  /// If so, its programs take the place of their fault (see graph/lookup.h) as a last argument.
  bool checksIndices = false;

  size_t argumentCount() const { return firstTensor + tensors.size(); }
  size_t sizeCount(const Signature& signature) const {
    return tensors.empty() ? 0 : signature.bounds.others.size();
  }
  const loops::Program& best() const { return versions.front(); }
  bool runsOnGpu() const { return best().isForGpu; }
  int64_t batch() const { return best().batch; }
  /// The workspace that a caller brings, apart from each thread's scratch. It has room for
  /// aligning.
  int64_t fixedBytes() const {
    return loops::kAlignment + stateOffset(2 * states.size()) +
           mostOf(&loops::Program::sharedBytes);
  }
  /// The workspace starts with a run's old and new states, in turn. This is where one of them is.
  int64_t stateOffset(size_t number) const;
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
  /// Whether routines have versions for `Machine::withFallbacksForAmx`, or else `withoutAmx`.
  bool mayUseAmx = false;
  /// Which GPU the descriptor names.
  int device = 0;

  bool usesGpu() const { return infer && infer->runsOnGpu(); }
  bool usesDots() const;
  /// Those that are present, with their names.
  std::vector<std::pair<std::string, const Routine*>> routines() const;
  std::string descriptorSymbol() const { return name + "_model"; }
  std::string weightsSymbol() const { return name + "_weights"; }
  std::string inferSymbol() const { return name + "_infer"; }
  std::string shapesSymbol() const { return name + "_output_shapes"; }
  std::string workspaceSymbol() const { return name + "_workspace_bytes"; }
};

} // namespace nnc

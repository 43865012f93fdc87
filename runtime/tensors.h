#pragma once

#include <nnc/nnc.h>

#include <span>

/// The tensors of a call: their types, and their shapes at its sizes.
namespace nnc::runtime {

/// What one call of inference reads and writes.
struct Inference {
  size_t count = 0;
  const size_t* sizes = nullptr;
  const void* const* inputs = nullptr;
  void* const* outputs = nullptr;
};

struct ElementType {
  const char* name;
  size_t bytes;
};

/// Of a code such as NNC_INT64. An unknown one has no bytes.
ElementType elementType(int32_t type);

inline size_t sampleBytes(const nnc_tensor& tensor) {
  return tensor.size * elementType(tensor.type).bytes;
}

inline std::span<const nnc_tensor> inputsOf(const nnc_model& model) {
  return {model.inputs, model.input_count};
}
inline std::span<const nnc_tensor> outputsOf(const nnc_model& model) {
  return {model.outputs, model.output_count};
}

// The shapes of whole tensors. All four throw nnc::Error, which names the cause, if the model
// cannot take this count and these sizes. The first numbers tensors as nnc_model's `shape` does.
nnc_shape shapeOf(const nnc_model& model, size_t tensor, size_t count, const size_t* sizes);
nnc_shape inputShape(const nnc_model& model, size_t input, size_t count, const size_t* sizes);
nnc_shape outputShape(const nnc_model& model, size_t output, size_t count, const size_t* sizes);
nnc_shape labelShape(const nnc_model& model, size_t label, size_t count, const size_t* sizes);

/// Throws likewise.
void checkSizes(const nnc_model& model, size_t count, const size_t* sizes);
/// Also checks the pointers, unless there are no samples.
void checkInference(const nnc_model& model, const Inference& call);

// The general forms of calls with float pointers. Both throw nnc::Error for a model that needs
// more.
Inference generalized(const nnc_model& model, size_t count, const float* const* inputs,
                      float* const* outputs);
nnc_any_batch generalized(const nnc_model& model, const nnc_batch& batch);

} // namespace nnc::runtime

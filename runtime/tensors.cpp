#include "runtime/tensors.h"

#include "runtime/error.h"

namespace nnc::runtime {
namespace {

/// In the order of their codes.
constexpr ElementType kElementTypes[] = {
    {"float32", 4}, {"int32", 4},  {"float16", 2}, {"int64", 8},    {"int8", 1},
    {"uint8", 1},   {"bool", 1},   {"float64", 8}, {"bfloat16", 2}, {"int16", 2},
    {"uint16", 2},  {"uint32", 4}, {"uint64", 8}};

[[noreturn]] void explainSizes(const nnc_model& model, size_t count, const size_t* sizes) {
  if (model.max_count != SIZE_MAX && (count == 0 || count > model.max_count))
    raise(NNC_ERROR_SIZE, model.name,
          " computes all samples of a call at once, and was compiled for 1 to ", model.max_count,
          " of them, not ", count);
  std::string values = "batch=" + std::to_string(count);
  for (size_t i = 0; i < model.size_count; ++i) {
    const auto [name, max] = model.sizes[i];
    if (sizes[i] == 0 || sizes[i] > max)
      raise(NNC_ERROR_SIZE, "the size '", name, "' is ", sizes[i], ", but ", model.name,
            " was compiled for 1 to ", max);
    values.append(", ").append(name).append("=").append(std::to_string(sizes[i]));
  }
  raise(NNC_ERROR_SIZE, "the layers of ", model.name, " cannot take ", values);
}

void requireFloats(const nnc_model& model, std::span<const nnc_tensor> tensors) {
  constexpr const char* kAdvice = "; call the function whose name ends in _any";
  if (model.size_count > 0)
    raise(NNC_ERROR_ARGUMENT, model.name, " needs the size '", model.sizes[0].name, "'", kAdvice);
  for (const nnc_tensor& tensor : tensors)
    if (tensor.type != NNC_FLOAT32)
      raise(NNC_ERROR_ARGUMENT, "'", tensor.name, "' is ", elementType(tensor.type).name, kAdvice);
}

} // namespace

ElementType elementType(int32_t type) {
  return type >= 0 && type < std::ssize(kElementTypes) ? kElementTypes[type]
                                                       : ElementType{"unknown", 0};
}

nnc_shape shapeOf(const nnc_model& model, size_t tensor, size_t count, const size_t* sizes) {
  if (sizes == nullptr && model.size_count > 0)
    raise(NNC_ERROR_ARGUMENT, "the sizes are null, but ", model.name, " needs '",
          model.sizes[0].name, "'");
  nnc_shape shape;
  if (model.shape(tensor, count, sizes, &shape) != NNC_OK)
    explainSizes(model, count, sizes);
  return shape;
}

nnc_shape inputShape(const nnc_model& model, size_t input, size_t count, const size_t* sizes) {
  return shapeOf(model, input, count, sizes);
}

nnc_shape outputShape(const nnc_model& model, size_t output, size_t count, const size_t* sizes) {
  return shapeOf(model, model.input_count + output, count, sizes);
}

nnc_shape labelShape(const nnc_model& model, size_t label, size_t count, const size_t* sizes) {
  return shapeOf(model, model.input_count + model.output_count + label, count, sizes);
}

void checkSizes(const nnc_model& model, size_t count, const size_t* sizes) {
  shapeOf(model, 0, count, sizes);
}

void checkInference(const nnc_model& model, const Inference& call) {
  checkSizes(model, call.count, call.sizes);
  if (call.count == 0)
    return;
  requireBuffers(call.inputs, model.input_count, "input");
  requireBuffers(call.outputs, model.output_count, "output");
}

Inference generalized(const nnc_model& model, size_t count, const float* const* inputs,
                      float* const* outputs) {
  requireFloats(model, inputsOf(model));
  requireFloats(model, outputsOf(model));
  return {count, nullptr, reinterpret_cast<const void* const*>(inputs),
          reinterpret_cast<void* const*>(outputs)};
}

nnc_any_batch generalized(const nnc_model& model, const nnc_batch& batch) {
  requireFloats(model, inputsOf(model));
  return {batch.count, nullptr, reinterpret_cast<const void* const*>(batch.inputs), batch.labels};
}

} // namespace nnc::runtime

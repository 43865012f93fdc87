#include "array.h"

#include "data/dataset.h"

#include <nnc/nnc.hpp>

#include <algorithm>

namespace nnc::fuzz {
namespace {

constexpr double kLargestSample = 1e5;
constexpr int64_t kClasses = 10;

/// The array's own, if a model could have it.
std::vector<int64_t> sampleShape(const data::Array& array) {
  std::vector<int64_t> shape;
  double size = 1;
  for (size_t axis = 1; axis < array.shape.size(); ++axis)
    size *= static_cast<double>(shape.emplace_back(array.shape[axis]));
  return size >= 1 && size <= kLargestSample ? shape : std::vector<int64_t>{1};
}

nnc_tensor tensorOf(const char* name, const std::vector<int64_t>& shape) {
  nnc_tensor tensor{name, shape.data(), 1, static_cast<int32_t>(shape.size())};
  for (const int64_t extent : shape)
    tensor.size *= static_cast<size_t>(extent);
  return tensor;
}

void readEnds(const data::Request& request) {
  const data::Dataset dataset(request);
  data::Batch batch;
  if (dataset.size() > 0)
    dataset.read(std::vector<size_t>{0, dataset.size() - 1}, batch);
}

} // namespace

void readSamples(const data::Array& array) {
  const std::vector<int64_t> shape = sampleShape(array);
  const nnc_tensor input = tensorOf("x", shape);
  data::Request request{.inputs = {&input, 1}, .paths = {array.file.path}};
  readEnds(request);

  std::vector<int64_t> scores = shape;
  scores.insert(scores.begin(), kClasses);
  for (const int32_t kind : {NNC_LABEL_VALUES, NNC_LABEL_BINARY, NNC_LABEL_CLASS}) {
    const nnc_tensor output = tensorOf("y", kind == NNC_LABEL_CLASS ? scores : shape);
    const nnc_label label{tensorOf("label", shape), kind, 0};
    request.outputs = {&output, 1};
    request.labels = {&label, 1};
    request.labelSources = {array.file.path};
    try {
      readEnds(request);
    } catch (const Error&) {
      continue; // Values of one kind are seldom labels of another.
    }
  }
}

} // namespace nnc::fuzz

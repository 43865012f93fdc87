#include "data/dataset.h"

#include "data/elements.h"
#include "data/error.h"
#include "data/labels.h"
#include "data/open_sources.h"
#include "runtime/numbers.h"
#include "runtime/tensors.h"

#include <cmath>
#include <numeric>

namespace nnc::data {
namespace {

bool isFinite(const nnc_tensor& tensor, const void* elements) {
  if (tensor.type == NNC_FLOAT32)
    return runtime::allFinite({static_cast<const float*>(elements), tensor.size});
  for (size_t i = 0; isFloat(tensor.type) && i < tensor.size; ++i)
    if (!std::isfinite(loadElement(tensor.type, elements, i)))
      return false;
  return true;
}

} // namespace

Dataset::Dataset(const Request& request)
    : inputs_(request.inputs), outputs_(request.outputs), labels_(request.labels),
      sizes_(request.sizes), owner_(request.owner), names_(request.names) {
  sources_ = openSources(request, names_);
  const Source& first = *sources_[0];
  for (const SourcePtr& source : sources_)
    if (source->size() != first.size())
      fail("{} has {} samples, but {} has {}", first.path(), first.size(), source->path(),
           source->size());
  if (first.size() == 0 && !labels_.empty())
    fail("{} has no samples", first.path());
  rows_.resize(first.size());
  std::iota(rows_.begin(), rows_.end(), 0);
}

void Dataset::readSample(size_t tensor, size_t row, void* elements) const {
  const Source& source = *sources_[tensor];
  auto* floats = static_cast<float*>(elements);
  if (tensor >= inputs_.size()) {
    const nnc_label& label = labels_[tensor - inputs_.size()];
    source.read(row, floats);
    encodeLabels(label, {floats, label.tensor.size});
    return;
  }
  const nnc_tensor& input = inputs_[tensor];
  if (input.type == NNC_FLOAT32)
    source.read(row, floats);
  else
    source.readTyped(row, input, elements);
  if (!labels_.empty() && !isFinite(input, elements))
    fail("{}: a value is NaN or infinite", source.origin(row));
}

void Dataset::read(std::span<const size_t> samples, Batch& batch) const {
  batch.count_ = samples.size();
  batch.inputCount_ = inputs_.size();
  batch.sizes_ = sizes_;
  batch.storage_.resize(sources_.size());
  batch.tensors_.clear();
  for (size_t tensor = 0; tensor < sources_.size(); ++tensor) {
    const size_t bytes = runtime::sampleBytes(
        tensor < inputs_.size() ? inputs_[tensor] : labels_[tensor - inputs_.size()].tensor);
    std::vector<std::byte>& storage = batch.storage_[tensor];
    storage.resize(samples.size() * bytes);
    batch.tensors_.push_back(storage.data());
    sources_[tensor]->requireUnchanged();
    for (size_t i = 0; i < samples.size(); ++i)
      readSample(tensor, rows_[samples[i]], storage.data() + i * bytes);
    sources_[tensor]->requireUnchanged();
  }
}

std::string Dataset::origin(size_t sample) const {
  return sources_[0]->origin(rows_[sample]);
}

Dataset Dataset::subset(std::span<const size_t> samples) const {
  Dataset result = *this;
  result.rows_.clear();
  for (const size_t sample : samples)
    result.rows_.push_back(rows_[sample]);
  return result;
}

} // namespace nnc::data

#include "data/dataset.h"

#include "data/error.h"
#include "data/labels.h"
#include "data/open_sources.h"
#include "runtime/numbers.h"

#include <numeric>

namespace nnc::data {

Dataset::Dataset(const Request& request)
    : inputs_(request.inputs), labels_(request.labels), names_(request.names) {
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

void Dataset::read(std::span<const size_t> samples, Batch& batch) const {
  const auto sampleSize = [&](size_t tensor) {
    return tensor < inputs_.size() ? inputs_[tensor].size
                                   : labels_[tensor - inputs_.size()].tensor.size;
  };
  size_t floats = 0;
  for (size_t tensor = 0; tensor < sources_.size(); ++tensor)
    floats += samples.size() * sampleSize(tensor);
  batch.count_ = samples.size();
  batch.storage_.resize(floats);
  batch.tensors_.clear();

  float* next = batch.storage_.data();
  for (size_t tensor = 0; tensor < sources_.size(); ++tensor) {
    batch.tensors_.push_back(next);
    sources_[tensor]->requireUnchanged();
    for (const size_t sample : samples) {
      const std::span<float> values(next, sampleSize(tensor));
      next += values.size();
      sources_[tensor]->read(rows_[sample], values.data());
      if (tensor >= inputs_.size())
        encodeLabels(labels_[tensor - inputs_.size()], values);
      else if (!labels_.empty() && !runtime::allFinite(values))
        fail("{}: a value is NaN or infinite", sources_[tensor]->origin(rows_[sample]));
    }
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

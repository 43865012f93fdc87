#include "data/dataset.h"

#include "data/checksum.h"
#include "data/elements.h"
#include "data/error.h"
#include "data/file.h"
#include "data/labels.h"
#include "data/open_sources.h"
#include "runtime/numbers.h"
#include "runtime/tensors.h"

#include <cmath>
#include <numeric>

namespace nnc::data {
namespace {

/// Gives the first infinity, or else any NaN, or else 0.
long double worstValue(const nnc_tensor& tensor, const void* elements) {
  if (!isFloat(tensor.type) ||
      (tensor.type == NNC_FLOAT32 &&
       runtime::allFinite({static_cast<const float*>(elements), tensor.size})))
    return 0;
  long double worst = 0;
  for (size_t i = 0; i < tensor.size && !std::isinf(worst); ++i)
    if (const long double value = loadElement(tensor.type, elements, i); !std::isfinite(value))
      worst = value;
  return worst;
}

} // namespace

Dataset::Dataset(const Request& request)
    : inputs_(request.inputs), outputs_(request.outputs), labels_(request.labels),
      sizes_(request.sizes), owner_(request.owner), names_(request.names),
      imputed_(request.imputed) {
  sources_ = openSources(request, names_, notes_);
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

const nnc_tensor& Dataset::tensorAt(size_t tensor) const {
  return tensor < inputs_.size() ? inputs_[tensor] : labels_[tensor - inputs_.size()].tensor;
}

void Dataset::readUnchecked(size_t tensor, size_t row, void* elements) const {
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
}

void Dataset::readSample(size_t tensor, size_t row, void* elements) const {
  readUnchecked(tensor, row, elements);
  if (labels_.empty() || tensor >= inputs_.size())
    return;
  const long double worst = worstValue(inputs_[tensor], elements);
  if (std::isinf(worst) || (std::isnan(worst) && !imputed_.contains(inputs_[tensor].name)))
    fail("{}: a value is NaN or infinite{}", sources_[tensor]->origin(row),
         std::isnan(worst) ? kImputeAdvice : "");
}

void Dataset::read(std::span<const size_t> samples, Batch& batch) const {
  batch.count_ = samples.size();
  batch.inputCount_ = inputs_.size();
  batch.sizes_ = sizes_;
  batch.storage_.resize(sources_.size());
  batch.tensors_.clear();
  for (size_t tensor = 0; tensor < sources_.size(); ++tensor) {
    const size_t bytes = runtime::sampleBytes(tensorAt(tensor));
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

Dataset::Checksums Dataset::checksums() const {
  Checksums sums;
  for (size_t tensor = 0; tensor < sources_.size(); ++tensor) {
    const Source& source = *sources_[tensor];
    uint32_t& sum = tensor < inputs_.size() ? sums.inputs : sums.labels;
    std::vector<char> elements(runtime::sampleBytes(tensorAt(tensor)));
    for (const size_t row : rows_) {
      source.requireUnchanged();
      if (source.hasFileForEachRow()) {
        sum = checksum(openFile(source.origin(row)).bytes, sum);
      } else {
        readUnchecked(tensor, row, elements.data());
        sum = checksum({elements.data(), elements.size()}, sum);
      }
    }
  }
  return sums;
}

} // namespace nnc::data

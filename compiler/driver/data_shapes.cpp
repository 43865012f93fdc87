#include "driver/data_shapes.h"

#include "compile/description.h"
#include "data/image_layout.h"
#include "data/open_sources.h"
#include "graph/sizes.h"
#include "support/error.h"

#include <numeric>

namespace nnc {
namespace {

/// Only what the readers need.
Signature tensorsOf(const Signature& signature) {
  return {.inputs = signature.inputs, .outputs = signature.outputs, .labels = signature.labels};
}

data::Request describedAt(const Signature& signature, const Sizes& sizes, data::Request files) {
  Signature tensors = tensorsOf(signature);
  if (tensors.labels.empty())
    tensors.outputs.clear();
  const auto description = std::make_shared<Description>("", std::move(tensors), sizes);
  const nnc_model& model = description->model();
  files.inputs = {model.inputs, model.input_count};
  files.outputs = {model.outputs, model.output_count};
  files.labels = description->labels();
  files.owner = description;
  return files;
}

data::StoredShape storedShapeOf(const Signature& signature, data::Request files, size_t input) {
  // Only the tensors' names and number matter here.
  Signature names = tensorsOf(signature);
  for (std::vector<TensorInfo>* group : {&names.inputs, &names.outputs})
    for (TensorInfo& tensor : *group)
      tensor.shape.clear();
  for (LabelInfo& label : names.labels)
    label.tensor.shape.clear();
  return data::storedShape(describedAt(names, {}, std::move(files)), input);
}

bool fits(const Shape& shape, const Dims& dims) {
  return std::ranges::equal(shape, dims, [](const Extent& extent, int64_t stored) {
    return !extent.isFixed() || extent.fixed() == stored;
  });
}

/// Gathers the sizes that a request's files show.
class SizeFinder {
public:
  SizeFinder(const Signature& signature, const data::Request& files) : signature_(signature) {
    for (size_t i = 0; i < signature.inputs.size(); ++i) {
      const TensorInfo& input = signature.inputs[i];
      if (isFixed(input.hasSamplesFirst() ? input.sampleShape() : input.shape))
        continue;
      const data::StoredShape stored = storedShapeOf(signature, files, i);
      path_ = files.paths[i];
      if (stored.kind == data::StoredShape::Kind::Images)
        addImage(input, stored.dims);
      else
        addArray(input, stored.dims);
    }
  }

  /// The batch is 0 unless an input that does not have it first shows it.
  const Sizes& sizes() const { return sizes_; }
  bool comesFromImage(const std::string& size) const { return ofImages_[size] != 0; }

private:
  /// As in data/array.h: a single sample needs no batch axis, and axes of size 1 may be left out.
  void addArray(const TensorInfo& input, const Dims& dims) {
    const Shape whole = input.wholeShape();
    Shape squeezed = whole;
    std::erase(squeezed, Extent(1));
    for (const Shape& shape :
         {whole, input.hasSamplesFirst() ? input.sampleShape() : whole, squeezed}) {
      if (!fits(shape, dims))
        continue;
      for (size_t axis = 0; axis < shape.size(); ++axis)
        if (const auto size = shape[axis].asSize();
            size && (*size != kBatchName || !input.hasSamplesFirst()))
          add(*size, dims[axis]);
      return;
    }
    fail("{} has shape {}, but '{}' needs {}", path_, toString(dims), input.name,
         toString(input.shape));
  }

  /// An image can be resized, so it yields to other data and to the bounds.
  void addImage(const TensorInfo& input, const Dims& heightAndWidth) {
    const Shape shape = input.sampleShape();
    Dims known;
    for (const Extent& extent : shape)
      known.push_back(extent.isFixed() ? extent.fixed() : 0);
    const std::optional<size_t> height = data::heightAxisOf(known);
    if (!height)
      fail("{} holds images, but '{}' has shape {}", path_, input.name, toString(input.shape));
    for (size_t i = 0; i < heightAndWidth.size(); ++i) {
      const std::optional<std::string> size = shape[*height + i].asSize();
      if (!size || sizes_[*size] != 0)
        continue;
      const int64_t bound = signature_.bounds[*size];
      add(*size, bound == 0 ? heightAndWidth[i] : std::min(bound, heightAndWidth[i]));
      ofImages_.set(*size, 1);
    }
  }

  void add(const std::string& size, int64_t value) {
    if (value == 0)
      fail("{} has {}=0, but a size is at least 1", path_, size);
    if (sizes_[size] != 0 && sizes_[size] != value)
      fail("{} has {}={}, but {} has {}={}", places_[size], size, sizes_[size], path_, size, value);
    if (const int64_t bound = signature_.bounds[size];
        size != kBatchName && bound != 0 && value > bound)
      fail("{} has {}={}, which is above --max {}={}", path_, size, value, size, bound);
    sizes_.set(size, value);
    places_.try_emplace(size, path_);
  }

  const Signature& signature_;
  /// The file at hand, and the one that first showed each size.
  std::string path_;
  std::map<std::string, std::string> places_;
  Sizes sizes_{0};
  Sizes ofImages_{0};
};

Sizes sizesInData(const Signature& signature, const data::Request& files) {
  Sizes sizes = SizeFinder(signature, files).sizes();
  for (const Sizes::Size& bound : signature.bounds.others)
    if (sizes[bound.name] == 0)
      fail("the data does not show the size '{}'; give it a number with --shape", bound.name);
  return sizes;
}

/// "height=3, width=4", for those that the extent depends on.
std::string describeSizes(const Extent& extent, const Sizes& sizes) {
  std::string text;
  for (const std::string& size : extent.sizes())
    text += fmt::format("{}{}={}", text.empty() ? "" : ", ", size, sizes[size]);
  return text;
}

/// For a tensor that has no batch axis.
bool holdsOneSample(const Signature& signature, const data::Request& files, size_t input) {
  const data::StoredShape stored = storedShapeOf(signature, files, input);
  return stored.kind == data::StoredShape::Kind::Array &&
         elementCount(stored.dims) == signature.inputs[input].sampleSize();
}

} // namespace

Graph fittedToData(Graph model, const Signature& signature, std::span<const data::Request> files) {
  if (model.sizes.others.empty())
    return model;
  const Sizes first = sizesInData(signature, files.front());
  Sizes largest = first;
  Extent::Replacements numbers;
  for (const auto& [size, bound] : model.sizes.others)
    if (bound == 0)
      numbers[size] = first[size];
  for (const data::Request& later : files.subspan(1)) {
    const SizeFinder finder(signature, later);
    for (const auto& [size, value] : finder.sizes().others) {
      if (value == first[size] || finder.comesFromImage(size))
        continue;
      numbers.erase(size);
      largest.set(size, std::max(largest[size], value));
    }
  }
  for (auto& [size, bound] : model.sizes.others)
    bound = bound == 0 ? largest[size] : bound;
  return substituteSizes(model, numbers);
}

Sizes sizesOf(const data::Request& request, Sizes sizes) {
  for (size_t i = 0; i < request.sizes.size(); ++i)
    sizes.others[i].value = static_cast<int64_t>(request.sizes[i]);
  return sizes;
}

data::Request requestForSamples(const Signature& signature, data::Request files) {
  const Sizes sizes = sizesInData(signature, files).withBatch(signature.bounds.batch);
  for (const Extent& condition : signature.conditions)
    if (!condition.dependsOn(kBatchName) && condition.at(sizes) < 0)
      fail("{} has {}, which the model's layers cannot take", files.paths.front(),
           describeSizes(condition, sizes));
  files.sizes = sizesArgument(signature.bounds, sizes);
  return describedAt(signature, sizes, std::move(files));
}

void requireSamplesFirst(const Signature& signature, std::string_view command) {
  for (const TensorInfo& input : signature.inputs)
    if (!input.hasSamplesFirst())
      fail("nnc {} needs the batch as the first axis of each input, but '{}' is {}", command,
           input.name, toString(input.shape));
}

bool isOneCall(const Signature& signature, const data::Request& files) {
  const std::vector<TensorInfo> tensors = signature.tensors();
  if (signature.needsOneRun || signature.inputs.empty() ||
      !std::ranges::all_of(tensors, &TensorInfo::hasSamplesFirst))
    return true;
  const auto repeated = std::ranges::count(tensors, true, &TensorInfo::isRepeated);
  if (repeated == 0 || repeated == std::ssize(tensors))
    return false;
  for (size_t i = 0; i < signature.inputs.size(); ++i)
    if (signature.inputs[i].isRepeated && !holdsOneSample(signature, files, i))
      return false;
  return true;
}

WholeInputs readWholeInputs(const Signature& signature, const data::Request& files) {
  WholeInputs whole{sizesInData(signature, files)};
  for (size_t i = 0; i < signature.inputs.size(); ++i) {
    TensorInfo input = signature.inputs[i];
    const bool hasSamples = isBatched(input.shape);
    if (!hasSamples)
      input = {input.name, toShape(dimsAt(input.shape, whole.sizes)), input.dtype};
    data::Request own = files;
    own.paths = {files.paths[i]};
    const data::Dataset data(describedAt({.inputs = {input}}, whole.sizes, std::move(own)));
    const auto count = static_cast<int64_t>(data.size());
    if (hasSamples && whole.sizes.batch == 0)
      whole.sizes.batch = std::max<int64_t>(count, 1);
    if (const int64_t expected = hasSamples ? whole.sizes.batch : 1; count != expected)
      fail("{} has {} samples, but '{}' needs {}", files.paths[i], count, input.name, expected);
    std::vector<size_t> samples(data.size());
    std::iota(samples.begin(), samples.end(), size_t{0});
    data.read(samples, whole.inputs.emplace_back());
  }
  whole.sizes.batch = std::max<int64_t>(whole.sizes.batch, 1);
  return whole;
}

std::vector<size_t> sizesArgument(const Sizes& bounds, const Sizes& values) {
  std::vector<size_t> argument;
  argument.reserve(bounds.others.size());
  for (const Sizes::Size& bound : bounds.others)
    argument.push_back(static_cast<size_t>(values[bound.name]));
  return argument;
}

} // namespace nnc

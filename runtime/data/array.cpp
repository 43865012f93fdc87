#include "data/array.h"

#include "data/elements.h"
#include "data/error.h"
#include "runtime/file_format.h"
#include "runtime/numbers.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

namespace nnc::data {
namespace {

using Shape = std::span<const int64_t>;

struct Half {
  uint16_t bits;

  operator float() const { return runtime::fromHalf(bits); }
};

template <typename Value, typename Element, std::endian order>
Value decodeOne(const char* element) {
  std::array<char, sizeof(Element)> bytes;
  std::memcpy(bytes.data(), element, sizeof(Element));
  if constexpr (order != std::endian::native)
    std::reverse(bytes.begin(), bytes.end());
  return static_cast<Value>(std::bit_cast<Element>(bytes));
}

template <typename Element, std::endian order>
void decode(const char* elements, size_t count, float* values) {
  for (size_t i = 0; i < count; ++i)
    values[i] = decodeOne<float, Element, order>(elements + i * sizeof(Element));
}

void decodePixels(const char* elements, size_t count, float* values) {
  for (size_t i = 0; i < count; ++i)
    values[i] = static_cast<float>(static_cast<uint8_t>(elements[i])) / 255;
}

template <typename Element, std::endian order>
Encoding encodingIn(std::string_view name) {
  return {sizeof(Element), decode<Element, order>, decodeOne<long double, Element, order>,
          std::string(name)};
}

template <typename Element>
Encoding encoding(std::string_view name) {
  return name.front() == '>' ? encodingIn<Element, std::endian::big>(name)
                             : encodingIn<Element, std::endian::little>(name);
}

constexpr std::pair<std::string_view, Encoding (*)(std::string_view)> kEncodings[] = {
    {"f2", encoding<Half>},     {"f4", encoding<float>},    {"f8", encoding<double>},
    {"i1", encoding<int8_t>},   {"i2", encoding<int16_t>},  {"i4", encoding<int32_t>},
    {"i8", encoding<int64_t>},  {"u1", encoding<uint8_t>},  {"u2", encoding<uint16_t>},
    {"u4", encoding<uint32_t>}, {"u8", encoding<uint64_t>}, {"b1", encoding<uint8_t>}};

std::vector<int64_t> squeezed(Shape shape) {
  std::vector<int64_t> result(shape.begin(), shape.end());
  std::erase(result, 1);
  return result;
}

size_t product(Shape shape) {
  size_t result = 1;
  for (const int64_t extent : shape)
    result *= static_cast<size_t>(extent);
  return result;
}

Shape withoutLeadingOnes(Shape shape) {
  while (!shape.empty() && shape.front() == 1)
    shape = shape.subspan(1);
  return shape;
}

/// Axes of size 1 do not matter, and either side may be flat. Any other difference, such as
/// channels last, would put values in the wrong places.
bool hasBatchAxis(const Array& array, const nnc_tensor& tensor) {
  if (array.shape.empty())
    return false;
  const auto given = squeezed(Shape(array.shape).subspan(1));
  const auto wanted = squeezed(shapeOf(tensor));
  return given == wanted ||
         ((given.size() == 1 || wanted.size() == 1) && product(given) == tensor.size);
}

/// Where each value of a sample lies in a column-major array, in row-major order.
std::vector<size_t> columnMajorOffsets(Shape sample, size_t rows) {
  std::vector<size_t> offsets{0};
  size_t stride = rows;
  for (const int64_t extent : sample) {
    std::vector<size_t> finer;
    for (const size_t offset : offsets)
      for (size_t i = 0; i < static_cast<size_t>(extent); ++i)
        finer.push_back(offset + i * stride);
    offsets = std::move(finer);
    stride *= static_cast<size_t>(extent);
  }
  return offsets;
}

class ArraySource : public Source {
public:
  /// The array's first axis counts the samples.
  explicit ArraySource(Array array) : array_(std::move(array)) {
    const Shape sample = Shape(array_.shape).subspan(1);
    sampleSize_ = product(sample);
    if (array_.columnMajor)
      offsets_ = columnMajorOffsets(sample, static_cast<size_t>(array_.shape[0]));
  }

  size_t size() const override { return static_cast<size_t>(array_.shape[0]); }
  void requireUnchanged() const override { array_.file.requireUnchanged(); }
  const std::string& path() const override { return array_.file.path; }
  std::string origin(size_t row) const override { return fmt::format("{}: row {}", path(), row); }

  void read(size_t row, float* values) const override {
    const size_t bytes = array_.encoding.bytes;
    const auto decodeElements = array_.encoding.decode;
    const char* elements = array_.elements.data();
    if (array_.columnMajor)
      for (const size_t offset : offsets_)
        decodeElements(elements + (row + offset) * bytes, 1, values++);
    else
      decodeElements(elements + row * sampleSize_ * bytes, sampleSize_, values);
  }

  void readTyped(size_t row, const nnc_tensor& tensor, void* elements) const override {
    const Encoding& encoding = array_.encoding;
    const auto stored = [&](size_t i) {
      return array_.elements.data() +
             (array_.columnMajor ? row + offsets_[i] : row * sampleSize_ + i) * encoding.bytes;
    };
    // A bool's byte must be checked.
    if (!array_.columnMajor && !encoding.name.empty() && encoding.name == numpyName(tensor.type) &&
        tensor.type != NNC_BOOL) {
      std::memcpy(elements, stored(0), sampleSize_ * encoding.bytes);
      return;
    }
    for (size_t i = 0; i < sampleSize_; ++i)
      store(row, tensor, encoding.decodeExactly(stored(i)), elements, i);
  }

private:
  Array array_;
  size_t sampleSize_;
  std::vector<size_t> offsets_;
};

} // namespace

Encoding encodingOf(std::string_view type, const std::string& path) {
  for (const auto& [name, make] : kEncodings)
    if (type.size() == name.size() + 1 && type.ends_with(name) && type.find_first_of("<>|=") == 0)
      return make(type);
  fail("{} holds elements of type '{:.40}'; only integers, floats and booleans are read", path,
       type);
}

Encoding pixelEncoding() {
  return {1, decodePixels, [](const char* element) {
            return static_cast<long double>(static_cast<uint8_t>(*element)) / 255;
          }};
}

void checkSize(const Array& array) {
  const std::string& path = array.file.path;
  const std::string shape = fmt::format("its shape [{}]", fmt::join(array.shape, ", "));
  const auto bytes = runtime::bytesOfArray(array.shape, array.encoding.bytes);
  if (!bytes)
    fail("{} is damaged: {} is impossibly large", path, shape);
  if (*bytes == 0 && array.shape[0] != 0)
    fail("{} has samples without values: {} has a 0", path, shape);
  const std::string sizes =
      fmt::format("{} needs {} bytes of data, and it has {}", shape, *bytes, array.elements.size());
  if (array.elements.size() < *bytes)
    runtime::failCutOff(path, sizes);
  if (array.elements.size() > *bytes)
    fail("{} is too long: {}", path, sizes);
}

bool holdsSamplesOf(const Array& array, const nnc_tensor& tensor) {
  return hasBatchAxis(array, tensor) ||
         std::ranges::equal(withoutLeadingOnes(array.shape), withoutLeadingOnes(shapeOf(tensor)));
}

SourcePtr arraySource(Array array, const nnc_tensor& tensor) {
  if (!holdsSamplesOf(array, tensor))
    fail("{} has shape [{}], but '{}' needs [samples{}{}]", array.file.path,
         fmt::join(array.shape, ", "), tensor.name, tensor.rank > 0 ? ", " : "",
         fmt::join(shapeOf(tensor), ", "));
  if (!hasBatchAxis(array, tensor))
    array.shape.insert(array.shape.begin(), 1);
  return std::make_shared<ArraySource>(std::move(array));
}

} // namespace nnc::data

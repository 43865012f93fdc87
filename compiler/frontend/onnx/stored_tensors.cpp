#include "frontend/onnx/stored_tensors.h"

#include "graph/type_rules.h"
#include "support/error.h"

#include <onnx/onnx_pb.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>
#include <fstream>

namespace nnc::onnx {
namespace {

namespace fs = std::filesystem;
using ::onnx::TensorProto;

static_assert(std::endian::native == std::endian::little, "ONNX stores numbers little-endian");

Dims shapeOf(const TensorProto& tensor) {
  return {tensor.dims().begin(), tensor.dims().end()};
}

bool isExternal(const TensorProto& tensor) {
  return tensor.data_location() == TensorProto::EXTERNAL;
}

void checkCount(const TensorProto& tensor, uint64_t count) {
  if (count != static_cast<uint64_t>(elementCount(shapeOf(tensor))))
    fail("the tensor {:?} has {} elements, but its shape is {}", tensor.name(), count,
         toString(shapeOf(tensor)));
}

std::string externalField(const TensorProto& tensor, std::string_view key) {
  for (const auto& entry : tensor.external_data())
    if (entry.key() == key)
      return entry.value();
  return {};
}

uint64_t externalNumber(const TensorProto& tensor, std::string_view key, uint64_t absent) {
  const std::string text = externalField(tensor, key);
  uint64_t number = absent;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (!text.empty() && (error != std::errc() || end != text.data() + text.size()))
    fail("the tensor {:?} has the {} {:?}, which is not a number of bytes", tensor.name(), key,
         text);
  return number;
}

/// Symbolic links are resolved first, so they cannot lead out of the folder either.
fs::path externalFile(const TensorProto& tensor, const fs::path& folder) {
  const std::string location = externalField(tensor, "location");
  std::error_code error;
  fs::path file = fs::weakly_canonical(folder / location, error);
  if (!error && std::ranges::mismatch(folder, file).in1 != folder.end())
    fail("the tensor {:?} is stored in {:?}, outside the model's folder", tensor.name(), location);
  if (!fs::is_regular_file(file, error))
    fail("the tensor {:?} is stored in {:?}, but the model's folder has no such file",
         tensor.name(), location);
  return file;
}

template <typename Stored>
std::vector<Stored> externalElements(const TensorProto& tensor, const fs::path& folder) {
  const fs::path file = externalFile(tensor, folder);
  const uint64_t size = fs::file_size(file);
  const uint64_t offset = externalNumber(tensor, "offset", 0);
  const uint64_t length =
      externalNumber(tensor, "length", elementCount(shapeOf(tensor)) * sizeof(Stored));
  if (offset > size || length > size - offset)
    fail("the tensor {:?} needs {} bytes from offset {} of {}, which has only {}; the file may be "
         "cut off",
         tensor.name(), length, offset, file.string(), size);
  checkCount(tensor, length / sizeof(Stored));
  std::vector<Stored> elements(length / sizeof(Stored));
  std::ifstream stream(file, std::ios::binary);
  stream.seekg(static_cast<std::streamoff>(offset));
  if (!stream.read(reinterpret_cast<char*>(elements.data()), elements.size() * sizeof(Stored)))
    fail("cannot read {}: {}", file.string(), std::strerror(errno));
  return elements;
}

/// The elements are in another file, or bytes of type Stored, or listed in `field`.
template <typename Stored, typename Field>
std::vector<Stored> elementsOf(const TensorProto& tensor, const Field& field,
                               const fs::path& folder) {
  if (isExternal(tensor))
    return externalElements<Stored>(tensor, folder);
  const std::string& bytes = tensor.raw_data();
  checkCount(tensor, bytes.empty() ? field.size() : bytes.size() / sizeof(Stored));
  if (bytes.empty())
    return std::vector<Stored>(field.begin(), field.end());
  std::vector<Stored> elements(bytes.size() / sizeof(Stored));
  std::copy_n(bytes.data(), elements.size() * sizeof(Stored),
              reinterpret_cast<char*>(elements.data()));
  return elements;
}

template <typename Stored, typename Field>
std::vector<double> widened(const TensorProto& tensor, const Field& field, const fs::path& folder) {
  const std::vector<Stored> elements = elementsOf<Stored>(tensor, field, folder);
  return std::vector<double>(elements.begin(), elements.end());
}

std::vector<double> numbersOf(const TensorProto& tensor, const fs::path& folder) {
  switch (tensor.data_type()) {
  case TensorProto::DOUBLE:
    return widened<double>(tensor, tensor.double_data(), folder);
  case TensorProto::INT64:
    return widened<int64_t>(tensor, tensor.int64_data(), folder);
  case TensorProto::INT32:
    return widened<int32_t>(tensor, tensor.int32_data(), folder);
  case TensorProto::INT16:
    return widened<int16_t>(tensor, tensor.int32_data(), folder);
  case TensorProto::INT8:
    return widened<int8_t>(tensor, tensor.int32_data(), folder);
  case TensorProto::UINT64:
    return widened<uint64_t>(tensor, tensor.uint64_data(), folder);
  case TensorProto::UINT32:
    return widened<uint32_t>(tensor, tensor.uint64_data(), folder);
  case TensorProto::UINT16:
    return widened<uint16_t>(tensor, tensor.int32_data(), folder);
  case TensorProto::UINT8:
  case TensorProto::BOOL:
    return widened<uint8_t>(tensor, tensor.int32_data(), folder);
  default:
    return {};
  }
}

} // namespace

TensorReader::TensorReader(const std::string& modelPath)
    : folder_(fs::canonical(fs::absolute(modelPath).parent_path())) {}

void TensorReader::announce(const TensorProto& tensor) {
  const Dims shape = shapeOf(tensor);
  checkRank(shape.size());
  // An empty axis must not hide the others, whose product later arithmetic may take.
  double room = 1;
  for (const int64_t extent : shape) {
    if (extent < 0)
      fail("the tensor {:?} has an axis of negative size", tensor.name());
    room *= static_cast<double>(std::max<int64_t>(extent, 1));
  }
  if (room > static_cast<double>(kMaxElements - elements_))
    fail("with {:?} of shape {}, the model's tensors are past the limit of {} elements",
         tensor.name(), toString(shape), kMaxElements);
  elements_ += elementCount(shape);
  if (isExternal(tensor))
    externalFiles_.insert(folder_ / externalField(tensor, "location"));
}

Data TensorReader::take(TensorProto& tensor) const {
  Data data{.type = typeNumbered(tensor.data_type()), .shape = shapeOf(tensor)};
  if (data.type == DType::F32)
    data.floats = std::make_shared<const std::vector<float>>(
        elementsOf<float>(tensor, tensor.float_data(), folder_));
  else
    data.numbers = std::make_shared<const std::vector<double>>(numbersOf(tensor, folder_));
  std::string().swap(*tensor.mutable_raw_data());
  return data;
}

} // namespace nnc::onnx

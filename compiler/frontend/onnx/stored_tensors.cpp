#include "frontend/onnx/stored_tensors.h"

#include "graph/type_rules.h"
#include "support/error.h"

#include <onnx/onnx_pb.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>
#include <fstream>
#include <numeric>

namespace nnc::onnx {
namespace {

namespace fs = std::filesystem;
using ::onnx::TensorProto;

static_assert(std::endian::native == std::endian::little, "ONNX stores numbers little-endian");

Dims dimsOf(const TensorProto& tensor) {
  return {tensor.dims().begin(), tensor.dims().end()};
}

bool isExternal(const TensorProto& tensor) {
  return tensor.data_location() == TensorProto::EXTERNAL;
}

void checkCount(const TensorProto& tensor, uint64_t count) {
  if (count != static_cast<uint64_t>(elementCount(dimsOf(tensor))))
    fail("the tensor {:?} has {} elements, but its shape is {}", tensor.name(), count,
         toString(dimsOf(tensor)));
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
      externalNumber(tensor, "length", elementCount(dimsOf(tensor)) * sizeof(Stored));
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

Literal literalOf(const TensorProto& tensor, DType type, const fs::path& folder) {
  const auto literal = [&](const auto& elements) {
    return Literal::ofBytes(type, std::as_bytes(std::span(elements)));
  };
  switch (type) {
  case DType::F64:
    return literal(elementsOf<double>(tensor, tensor.double_data(), folder));
  case DType::I64:
    return literal(elementsOf<int64_t>(tensor, tensor.int64_data(), folder));
  case DType::U64:
    return literal(elementsOf<uint64_t>(tensor, tensor.uint64_data(), folder));
  case DType::U32:
    return literal(elementsOf<uint32_t>(tensor, tensor.uint64_data(), folder));
  case DType::I32:
    return literal(elementsOf<int32_t>(tensor, tensor.int32_data(), folder));
  default:
    return bytesOf(type) == 2 ? literal(elementsOf<uint16_t>(tensor, tensor.int32_data(), folder))
                              : literal(elementsOf<uint8_t>(tensor, tensor.int32_data(), folder));
  }
}

std::vector<float> floatsOf(const TensorProto& tensor, DType type, const fs::path& folder) {
  if (type == DType::F32)
    return elementsOf<float>(tensor, tensor.float_data(), folder);
  const Literal halves = literalOf(tensor, type, folder);
  std::vector<float> floats(halves.size());
  for (size_t i = 0; i < floats.size(); ++i)
    floats[i] = static_cast<float>(halves[i]);
  return floats;
}

Literal positionsOfStrings(const TensorProto& tensor) {
  checkCount(tensor, tensor.string_data_size());
  Elements positions(tensor.string_data_size());
  std::iota(positions.begin(), positions.end(), 0);
  return {DType::I64, positions};
}

} // namespace

TensorReader::TensorReader(const fs::path& modelPath)
    : folder_(fs::canonical(fs::absolute(modelPath).parent_path())) {}

void TensorReader::announce(const TensorProto& tensor) {
  const Dims shape = dimsOf(tensor);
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
  Data data{.type = typeNumbered(tensor.data_type()),
            .typeNumber = tensor.data_type(),
            .dims = dimsOf(tensor),
            .isText = tensor.data_type() == TensorProto::STRING};
  if (data.isText) {
    data.type = DType::I64;
    data.others = std::make_shared<const Literal>(positionsOfStrings(tensor));
  } else if (data.type == DType::F32 || (data.type && isHalf(*data.type))) {
    data.floats = std::make_shared<const std::vector<float>>(floatsOf(tensor, *data.type, folder_));
  } else if (data.type) {
    data.others = std::make_shared<const Literal>(literalOf(tensor, *data.type, folder_));
  }
  std::string().swap(*tensor.mutable_raw_data());
  return data;
}

} // namespace nnc::onnx

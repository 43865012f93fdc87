#include "runtime/safetensors.h"

#include "runtime/error.h"
#include "runtime/file_format.h"
#include "runtime/float_types.h"
#include "runtime/json_nesting.h"
#include "runtime/numbers.h"

#include <nlohmann/json.hpp>

#include <bit>
#include <cstring>

namespace nnc::runtime {
namespace {

static_assert(std::endian::native == std::endian::little, "safetensors files are little-endian");

using Json = nlohmann::json;

constexpr const char* kMetadataKey = "__metadata__";
constexpr size_t kLengthBytes = sizeof(uint64_t);
constexpr size_t kMaxHeaderBytes = size_t{32} << 20;

void requireBytes(size_t needed, size_t present, const std::string& path) {
  if (needed > present)
    failCutOff(path, "at least " + std::to_string(needed - present) + " bytes are missing");
}

std::optional<std::vector<int64_t>> naturalsAt(const Json& entry, const char* key) {
  const auto list = entry.find(key);
  if (list == entry.end() || !list->is_array())
    return std::nullopt;
  std::vector<int64_t> result;
  for (const Json& number : *list) {
    if (!number.is_number_unsigned() || number.get<uint64_t>() > INT64_MAX)
      return std::nullopt;
    result.push_back(number.get<int64_t>());
  }
  return result;
}

StoredTensor parseTensor(const std::string& name, const Json& entry, const std::string& path) {
  const auto dtype = entry.find("dtype");
  const auto shape = naturalsAt(entry, "shape");
  const auto offsets = naturalsAt(entry, "data_offsets");
  if (dtype == entry.end() || !dtype->is_string() || !shape || !offsets || offsets->size() != 2 ||
      offsets->front() > offsets->back())
    raise(NNC_ERROR_FILE, path, " is damaged: '", name, "' lacks a valid dtype, shape or offsets");
  if (shape->size() > kMaxStoredRank)
    raise(NNC_ERROR_FILE, path, ": '", name, "' has ", shape->size(), " axes; the limit is ",
          kMaxStoredRank);

  StoredTensor tensor{dtype->get<std::string>(), *shape, static_cast<size_t>(offsets->front()),
                      static_cast<size_t>(offsets->back() - offsets->front())};
  const FloatType* type = findFloatType(tensor.dtype);
  if (type != nullptr && bytesOfArray(tensor.shape, type->bytes) != tensor.byteCount)
    raise(NNC_ERROR_FILE, path, " is damaged: '", name, "' has ", tensor.byteCount,
          " bytes, which does not fit its shape and the type ", tensor.dtype);
  return tensor;
}

} // namespace

SafetensorsFile::SafetensorsFile(const std::string& path) : file_(path) {
  const std::string header = readHeader();
  dataOffset_ = kLengthBytes + header.size();
  parseHeader(header);
  checkExtents();
}

std::string SafetensorsFile::readHeader() const {
  const std::string start = file_.read(0, std::min(file_.size(), kFormatBytes));
  refuseForeignFile(path(), start, FileRole::Weights);
  if (start.size() <= kLengthBytes || start[kLengthBytes] != '{')
    raise(NNC_ERROR_FILE, path(), " is not a safetensors file");
  uint64_t headerBytes = 0;
  std::memcpy(&headerBytes, start.data(), kLengthBytes);
  if (headerBytes > kMaxHeaderBytes)
    raise(NNC_ERROR_FILE, path(), " claims a header of ", headerBytes, " bytes; the limit is ",
          kMaxHeaderBytes);
  requireBytes(kLengthBytes + headerBytes, file_.size(), path());
  return file_.read(kLengthBytes, headerBytes);
}

void SafetensorsFile::parseHeader(std::string_view header) {
  if (nestsTooDeeply(header))
    raise(NNC_ERROR_FILE, path(), ": its header nests more than ", kMaxJsonNesting, " deep");
  const Json entries = Json::parse(header, nullptr, /*allow_exceptions=*/false);
  if (!entries.is_object())
    raise(NNC_ERROR_FILE, path(), " is damaged: its header is not valid JSON");
  for (const auto& [name, entry] : entries.get_ref<const Json::object_t&>()) {
    if (name != kMetadataKey) {
      tensors_.emplace(name, parseTensor(name, entry, path()));
    } else if (entry.is_object()) {
      for (const auto& [key, text] : entry.get_ref<const Json::object_t&>())
        if (text.is_string())
          metadata_.emplace(key, text.get<std::string>());
    }
  }
}

/// The tensors must fill the file exactly. One that has grown, as by a download that was resumed at
/// the wrong place, would otherwise give wrong numbers.
void SafetensorsFile::checkExtents() const {
  std::vector<std::pair<size_t, size_t>> extents;
  extents.reserve(tensors_.size());
  for (const auto& [name, tensor] : tensors_)
    extents.emplace_back(tensor.offset, tensor.byteCount);
  std::ranges::sort(extents);
  size_t end = 0;
  for (const auto& [offset, byteCount] : extents) {
    if (offset != end)
      raise(NNC_ERROR_FILE, path(), " is damaged: its tensors overlap or leave a gap");
    end += byteCount;
  }
  const size_t present = file_.size() - dataOffset_;
  requireBytes(end, present, path());
  if (end < present)
    raise(NNC_ERROR_FILE, path(), " is damaged: it has ", present - end,
          " bytes more than its header describes");
}

void SafetensorsFile::readFloats(const std::string& name, std::span<float> values) const {
  const StoredTensor& tensor = tensors_.at(name);
  const FloatType* type = findFloatType(tensor.dtype);
  if (type == nullptr)
    raise(NNC_ERROR_FILE, path(), ": '", name, "' has the type ", tensor.dtype,
          "; weights must be F32, F16, BF16 or F64");
  const size_t start = dataOffset_ + tensor.offset;
  if (type->convert == nullptr) {
    file_.read(start, {reinterpret_cast<char*>(values.data()), values.size_bytes()});
    return;
  }
  // Pieces of this many elements are converted while they are in the cache.
  constexpr size_t kPiece = size_t{1} << 15;
  std::vector<char> elements(std::min(kPiece, values.size()) * type->bytes);
  for (size_t first = 0; first < values.size(); first += kPiece) {
    const size_t count = std::min(kPiece, values.size() - first);
    file_.read(start + first * type->bytes, {elements.data(), count * type->bytes});
    type->convert(elements.data(), values.subspan(first, count));
  }
}

void writeSafetensors(const std::string& path, std::span<const NamedTensor> tensors,
                      const Metadata& metadata) {
  Json entries;
  for (const auto& [key, text] : metadata)
    entries[kMetadataKey][key] = text;
  size_t offset = 0;
  for (const auto& [name, shape, values] : tensors) {
    Json& entry = entries[name];
    entry["dtype"] = "F32";
    entry["shape"] = shape;
    entry["data_offsets"].push_back(offset);
    entry["data_offsets"].push_back(offset += values.size_bytes());
  }
  std::string header = entries.dump(-1, ' ', false, Json::error_handler_t::replace);
  header.append(-header.size() % kLengthBytes, ' ');
  const uint64_t headerBytes = header.size();
  if (headerBytes > kMaxHeaderBytes)
    raise(NNC_ERROR_FILE, "cannot write ", path, ": the names of its tensors, classes and columns ",
          "take ", headerBytes, " bytes; the limit is ", kMaxHeaderBytes);

  AtomicFile file(path);
  file.write({reinterpret_cast<const char*>(&headerBytes), kLengthBytes});
  file.write(header);
  for (const NamedTensor& tensor : tensors)
    file.write({reinterpret_cast<const char*>(tensor.values.data()), tensor.values.size_bytes()});
  file.commit();
}

} // namespace nnc::runtime

#include "frontend/onnx/metadata.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>
#include <onnx/onnx_pb.h>

#include <algorithm>
#include <limits>

namespace nnc::onnx {

std::string metadataEntry(std::string_view bytes, std::string_view key) {
  using Wire = google::protobuf::internal::WireFormatLite;
  const uint32_t entryTag =
      Wire::MakeTag(::onnx::ModelProto::kMetadataPropsFieldNumber, Wire::WIRETYPE_LENGTH_DELIMITED);
  google::protobuf::io::CodedInputStream stream(
      reinterpret_cast<const uint8_t*>(bytes.data()),
      static_cast<int>(std::min<size_t>(bytes.size(), std::numeric_limits<int>::max())));
  while (const uint32_t tag = stream.ReadTag()) {
    ::onnx::StringStringEntryProto entry;
    if (!(tag == entryTag ? Wire::ReadMessage(&stream, &entry) : Wire::SkipField(&stream, tag)))
      break;
    if (entry.key() == key)
      return entry.value();
  }
  return {};
}

} // namespace nnc::onnx

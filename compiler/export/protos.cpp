#include "export/protos.h"

#include "frontend/onnx/model.h"
#include "support/error.h"

#include <onnx/onnx_pb.h>

#include <algorithm>
#include <limits>

namespace nnc::exporting {

int32_t typeNumber(DType dtype) {
  for (int32_t number = 0; number < ::onnx::TensorProto::DataType_ARRAYSIZE; ++number)
    if (onnx::typeNumbered(number) == dtype)
      return number;
  fail("ONNX has no type for {}", nameOf(dtype));
}

void setElements(::onnx::TensorProto& tensor, std::span<const std::byte> bytes) {
  tensor.clear_float_data();
  tensor.clear_int32_data();
  tensor.clear_external_data();
  tensor.clear_data_location();
  tensor.set_raw_data(bytes.data(), bytes.size());
}

void setShape(::onnx::TensorShapeProto& proto, const Shape& shape) {
  proto.clear_dim();
  for (const Extent& extent : shape) {
    if (extent.isFixed())
      proto.add_dim()->set_dim_value(extent.fixed());
    else
      proto.add_dim()->set_dim_param(extent.asSize().value_or(toString(extent)));
  }
}

void checkFileSize(uint64_t bytes) {
  constexpr uint64_t kLimit = std::numeric_limits<int32_t>::max();
  if (bytes > kLimit)
    fail("the model takes at least {} bytes, and an ONNX file can hold only {}; --cut exports a "
         "part of it",
         bytes, kLimit);
}

std::string serialize(::onnx::ModelProto& model, const runtime::Metadata& metadata) {
  for (const auto& [key, value] : metadata) {
    auto& entries = *model.mutable_metadata_props();
    const auto old = std::ranges::find(entries, key, [](const auto& entry) { return entry.key(); });
    ::onnx::StringStringEntryProto& entry = old != entries.end() ? *old : *entries.Add();
    entry.set_key(key);
    entry.set_value(value);
  }
  checkFileSize(model.ByteSizeLong());
  return model.SerializeAsString();
}

} // namespace nnc::exporting

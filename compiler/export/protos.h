#pragma once

#include "graph/tensor_type.h"
#include "runtime/safetensors.h"

#include <span>

namespace onnx {
class ModelProto;
class TensorProto;
class TensorShapeProto;
} // namespace onnx

/// Filling in ONNX's messages.
namespace nnc::exporting {

/// ONNX's number for an element type.
int32_t typeNumber(DType dtype);

/// Replaces the elements, wherever they were stored.
void setElements(::onnx::TensorProto& tensor, std::span<const std::byte> bytes);
/// An extent that varies gets its formula as a name.
void setShape(::onnx::TensorShapeProto& proto, const Shape& shape);

/// Throws UserError if a file of that size is past protobuf's limit.
void checkFileSize(uint64_t bytes);

/// The bytes of a file. `metadata` replaces the model's entries with the same keys.
std::string serialize(::onnx::ModelProto& model, const runtime::Metadata& metadata);

} // namespace nnc::exporting

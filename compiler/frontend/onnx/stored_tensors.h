#pragma once

#include "frontend/onnx/model.h"

#include <filesystem>

namespace onnx {
class TensorProto;
} // namespace onnx

namespace nnc::onnx {

/// Reads the tensors of one model, from the model's own file or from others in its folder.
class TensorReader {
public:
  explicit TensorReader(const std::filesystem::path& modelPath);

  /// Call this for all tensors before reading any, so that a model past the limits is refused
  /// before it fills the memory. Throws UserError.
  void announce(const ::onnx::TensorProto& tensor);
  /// Frees the tensor's bytes, so that a model is never in memory twice. Throws UserError.
  Data take(::onnx::TensorProto& tensor) const;

  /// Of the tensors that were announced.
  const std::set<std::string>& externalFiles() const { return externalFiles_; }

private:
  std::filesystem::path folder_;
  std::set<std::string> externalFiles_;
  int64_t elements_ = 0;
};

} // namespace nnc::onnx

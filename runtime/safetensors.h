#pragma once

#include "runtime/files.h"

#include <cstdint>
#include <map>
#include <span>
#include <vector>

namespace nnc::runtime {

/// The text that a safetensors file keeps beside its tensors.
using Metadata = std::map<std::string, std::string, std::less<>>;

/// A tensor in a safetensors file.
struct StoredTensor {
  std::string dtype;
  std::vector<int64_t> shape;
  size_t offset; ///< From the end of the header.
  size_t byteCount;
};

using StoredTensors = std::map<std::string, StoredTensor, std::less<>>;

/// An open safetensors file whose header has been checked. Errors name the file.
class SafetensorsFile {
public:
  explicit SafetensorsFile(const std::string& path);

  const std::string& path() const { return file_.path(); }
  const StoredTensors& tensors() const { return tensors_; }
  const Metadata& metadata() const { return metadata_; }

  /// Converts a tensor of any floating-point type; `values` must have its size.
  void readFloats(const std::string& name, std::span<float> values) const;

private:
  std::string readHeader() const;
  void parseHeader(std::string_view header);
  void checkExtents() const;

  InputFile file_;
  size_t dataOffset_ = 0;
  StoredTensors tensors_;
  Metadata metadata_;
};

/// A tensor in memory.
struct NamedTensor {
  std::string name;
  std::vector<int64_t> shape;
  std::span<float> values;
};

/// Replaces the file atomically. The same tensors and metadata give the same bytes.
void writeSafetensors(const std::string& path, std::span<const NamedTensor> tensors,
                      const Metadata& metadata);

} // namespace nnc::runtime

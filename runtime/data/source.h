#pragma once

#include <nnc/abi.h>

#include <memory>
#include <span>
#include <string>

namespace nnc::data {

/// The samples of one input or label. Any number of threads may read at once.
class Source {
public:
  virtual ~Source() = default;

  virtual size_t size() const = 0;
  virtual void read(size_t row, float* values) const = 0;
  /// For a tensor that is not float32. Fails if its type does not have one of the values.
  virtual void readTyped(size_t row, const nnc_tensor& tensor, void* elements) const;
  /// Fails if another program has changed the file that `read` takes its values from.
  virtual void requireUnchanged() const {}
  /// If so, `origin` is the path of a row's file.
  virtual bool hasFileForEachRow() const { return false; }
  /// The file or folder.
  virtual const std::string& path() const = 0;
  /// The place of one sample, for messages.
  virtual std::string origin(size_t row) const = 0;

protected:
  void store(size_t row, const nnc_tensor& tensor, long double value, void* elements,
             size_t position) const;
};

using SourcePtr = std::shared_ptr<const Source>;

inline std::span<const int64_t> shapeOf(const nnc_tensor& tensor) {
  return {tensor.shape, static_cast<size_t>(tensor.rank)};
}

} // namespace nnc::data

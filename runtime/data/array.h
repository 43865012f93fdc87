#pragma once

#include "data/file.h"
#include "data/source.h"

#include <vector>

namespace nnc::data {

/// How an array stores its numbers.
struct Encoding {
  size_t bytes;
  void (*decode)(const char* elements, size_t count, float* values);
  /// One element, without rounding.
  long double (*decodeExactly)(const char* element);
  /// Its NumPy type string, if it has one.
  std::string name;
};

/// The encoding of a NumPy type string, such as "<f4"; `path` is for the error.
Encoding encodingOf(std::string_view type, const std::string& path);
/// Bytes that stand for 0..1.
Encoding pixelEncoding();

/// A dense array of numbers in a file.
struct Array {
  File file;
  std::string_view elements;
  Encoding encoding;
  std::vector<int64_t> shape;
  bool columnMajor = false;
};

/// Fails unless the file has exactly the elements that the shape calls for.
void checkSize(const Array& array);

/// Whether the array holds samples of `tensor`: along its first axis, or a single one as a whole.
bool holdsSamplesOf(const Array& array, const nnc_tensor& tensor);

SourcePtr arraySource(Array array, const nnc_tensor& tensor);

} // namespace nnc::data

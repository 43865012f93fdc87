#pragma once

#include <cstdio>
#include <string_view>

namespace nnc::data {

/// Bytes that are written once and then mapped. They lie in a nameless temporary file, so they may
/// be larger than memory.
class Spool {
public:
  Spool();
  Spool(const Spool&) = delete;
  Spool& operator=(const Spool&) = delete;
  ~Spool();

  void append(const void* bytes, size_t size);
  size_t size() const { return size_; }
  /// Ends the writing. The bytes last as long as the spool.
  std::string_view map();

private:
  std::FILE* file_ = nullptr;
  void* address_ = nullptr;
  size_t size_ = 0;
};

} // namespace nnc::data

#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace nnc::runtime {
class MappedFile;
}

namespace nnc::data {

enum class Format { Npy, Idx, Png, Jpeg, Csv };

/// The contents of a data file, with gzip undone. Copies share them.
struct File {
  std::string path;
  Format format;
  std::string_view bytes;
  std::shared_ptr<const void> storage;
  /// Null if `bytes` are a copy, which no other program can change.
  const runtime::MappedFile* mapping = nullptr;

  /// Fails if what `bytes` showed until now may not be what the file held when it was opened.
  void requireUnchanged() const;
};

/// Tells the format from the contents. A file in a format that we do not read is named for what it
/// is. With an `encoding`, text is converted from that to UTF-8.
File openFile(const std::string& path, const std::string& encoding = {});

} // namespace nnc::data

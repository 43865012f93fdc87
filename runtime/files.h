#pragma once

#include <span>
#include <string>
#include <string_view>
#include <sys/stat.h>

namespace nnc::runtime {

/// Owns a file descriptor, or a negative number.
class Descriptor {
public:
  Descriptor() = default;
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { reset(-1); }

  /// Returns whether `number` is a descriptor.
  bool reset(int number);
  int get() const { return number_; }

private:
  int number_ = -1;
};

/// A regular file, open for reading. Errors name the file.
class InputFile {
public:
  explicit InputFile(std::string path);

  const std::string& path() const { return path_; }
  size_t size() const { return static_cast<size_t>(status_.st_size); }

  /// Fills `bytes`, which must lie within `size()`. Fails if the file has changed since it was
  /// opened.
  void read(size_t offset, std::span<char> bytes) const;
  std::string read(size_t offset, size_t count) const;
  /// Fails if the file has been written to or cut short since it was opened.
  void requireUnchanged() const;

protected:
  [[noreturn]] void failWithErrno() const;

  Descriptor descriptor_;

private:
  std::string path_;
  struct stat status_{};
};

/// A file's bytes, mapped. They follow changes to the file, and reading those that it has lost
/// raises SIGBUS, so whoever holds them for long calls `requireUnchanged` around each use.
class MappedFile : public InputFile {
public:
  explicit MappedFile(std::string path);
  ~MappedFile();

  std::string_view bytes() const { return {static_cast<const char*>(address_), size()}; }

private:
  void* address_ = nullptr;
};

/// A file that takes the place of `path`, complete and on disk, at `commit`. Until then, and after
/// any failure, what is at `path` stays as it was. Symbolic links and permissions survive.
class AtomicFile {
public:
  /// A pipe, a device or standard output cannot be replaced, only written to as the bytes come.
  enum class Streams { Refuse, Allow };

  explicit AtomicFile(std::string path, Streams streams = Streams::Refuse);
  ~AtomicFile();

  void write(std::string_view bytes);
  void commit();

private:
  void openStream(const struct stat& status, Streams streams);
  void openReplacement(const struct stat* existing);
  template <typename Create>
  void nameTemporary(Create create);
  void require(bool success) const;

  std::string path_;
  /// `path_` with symbolic links followed, and the folder of that. Empty for a stream.
  std::string target_;
  std::string folder_;
  /// Empty while the new file has no name.
  std::string temporary_;
  Descriptor descriptor_;
};

} // namespace nnc::runtime

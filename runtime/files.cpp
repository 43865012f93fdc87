#include "runtime/files.h"

#include "runtime/error.h"

#include <atomic>
#include <cerrno>
#include <cstring>
#include <fcntl.h>
#include <filesystem>
#include <sys/mman.h>
#include <tuple>
#include <unistd.h>

namespace nnc::runtime {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void failNotRegular(const struct stat& status, const std::string& path,
                                 const char* verb) {
  raise(NNC_ERROR_FILE, "cannot ", verb, " ", path, ": it is ",
        S_ISDIR(status.st_mode) ? "a folder" : "not a regular file");
}

/// Standard output or error if the file is open as that, which is how /dev/stdout looks when it is
/// redirected. Otherwise -1.
int standardStreamOf(const struct stat& file) {
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO})
    if (struct stat status{};
        fstat(stream, &status) == 0 && status.st_dev == file.st_dev && status.st_ino == file.st_ino)
      return stream;
  return -1;
}

/// Unlike fs::canonical, this also follows a link to a file that does not exist yet.
fs::path followLinks(fs::path path) {
  for (std::error_code ignored; fs::is_symlink(path, ignored);)
    path = path.parent_path() / fs::read_symlink(path);
  return path;
}

std::string procLinkTo(const Descriptor& descriptor) {
  return "/proc/self/fd/" + std::to_string(descriptor.get());
}

} // namespace

bool Descriptor::reset(int number) {
  if (number_ >= 0)
    close(number_);
  number_ = number;
  return number >= 0;
}

InputFile::InputFile(std::string path) : path_(std::move(path)) {
  // Without O_NONBLOCK, opening a pipe would wait for a writer.
  if (!descriptor_.reset(open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)) ||
      fstat(descriptor_.get(), &status_) != 0)
    failWithErrno();
  if (!S_ISREG(status_.st_mode))
    failNotRegular(status_, path_, "read");
}

void InputFile::read(size_t offset, std::span<char> bytes) const {
  while (!bytes.empty()) {
    const ssize_t count =
        pread(descriptor_.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (count > 0) {
      bytes = bytes.subspan(static_cast<size_t>(count));
      offset += static_cast<size_t>(count);
    } else if (count == 0) {
      raise(NNC_ERROR_FILE, path_, " was cut short while it was being read");
    } else if (errno != EINTR) {
      failWithErrno();
    }
  }
  requireUnchanged();
}

std::string InputFile::read(size_t offset, size_t count) const {
  std::string bytes(count, '\0');
  read(offset, bytes);
  return bytes;
}

void InputFile::requireUnchanged() const {
  struct stat now{};
  if (fstat(descriptor_.get(), &now) != 0)
    failWithErrno();
  if (now.st_size != status_.st_size || now.st_mtim.tv_sec != status_.st_mtim.tv_sec ||
      now.st_mtim.tv_nsec != status_.st_mtim.tv_nsec)
    raise(NNC_ERROR_FILE, path_, " was changed while it was being read");
}

void InputFile::failWithErrno() const {
  raise(NNC_ERROR_FILE, "cannot read ", path_, ": ", std::strerror(errno));
}

MappedFile::MappedFile(std::string path) : InputFile(std::move(path)) {
  if (size() > 0)
    address_ = mmap(nullptr, size(), PROT_READ, MAP_PRIVATE, descriptor_.get(), 0);
  if (address_ == MAP_FAILED)
    failWithErrno();
}

MappedFile::~MappedFile() {
  if (address_ != nullptr)
    munmap(address_, size());
}

AtomicFile::AtomicFile(std::string path, Streams streams) : path_(std::move(path)) {
  struct stat status{};
  if (stat(path_.c_str(), &status) != 0) {
    require(errno == ENOENT && !path_.empty());
    openReplacement(nullptr);
  } else if (S_ISREG(status.st_mode) && standardStreamOf(status) < 0) {
    require(access(path_.c_str(), W_OK) == 0);
    openReplacement(&status);
  } else {
    openStream(status, streams);
  }
}

AtomicFile::~AtomicFile() {
  if (!temporary_.empty())
    unlink(temporary_.c_str());
}

void AtomicFile::openStream(const struct stat& status, Streams streams) {
  if (streams == Streams::Refuse || S_ISDIR(status.st_mode) || S_ISBLK(status.st_mode))
    failNotRegular(status, path_, "write");
  const int standard = standardStreamOf(status);
  require(descriptor_.reset(standard >= 0 ? fcntl(standard, F_DUPFD_CLOEXEC, 0)
                                          : open(path_.c_str(), O_WRONLY | O_CLOEXEC | O_NOCTTY)));
}

/// Calls `create` with names beside the target until it succeeds with one that was not taken.
template <typename Create>
void AtomicFile::nameTemporary(Create create) {
  static std::atomic<unsigned> attempts = 0;
  while (temporary_.empty()) {
    std::string name =
        folder_ + "/.nnc-" + std::to_string(getpid()) + "-" + std::to_string(attempts++) + ".tmp";
    if (create(name.c_str()))
      temporary_ = std::move(name);
    else
      require(errno == EEXIST);
  }
}

void AtomicFile::openReplacement(const struct stat* existing) {
  const fs::path target = followLinks(path_);
  target_ = target;
  folder_ = target.has_parent_path() ? target.parent_path() : ".";
  const mode_t mode = existing != nullptr ? existing->st_mode & ACCESSPERMS : DEFFILEMODE;

  // A file without a name vanishes even if the process is killed. Some file systems have none, and
  // giving it a name later takes /proc.
  if (!descriptor_.reset(open(folder_.c_str(), O_WRONLY | O_TMPFILE | O_CLOEXEC, mode)) ||
      access(procLinkTo(descriptor_).c_str(), F_OK) != 0)
    nameTemporary([&](const char* name) {
      return descriptor_.reset(open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
    });

  // These fail only for want of privilege, or on a file system without owners.
  if (existing != nullptr) {
    std::ignore = fchown(descriptor_.get(), -1, existing->st_gid);
    std::ignore = fchown(descriptor_.get(), existing->st_uid, -1);
    fchmod(descriptor_.get(), mode);
  }
}

void AtomicFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_.get(), bytes.data(), bytes.size());
    if (written >= 0)
      bytes.remove_prefix(static_cast<size_t>(written));
    else
      require(errno == EINTR);
  }
}

void AtomicFile::commit() {
  if (target_.empty())
    return;
  require(fsync(descriptor_.get()) == 0);
  const std::string link = procLinkTo(descriptor_);
  nameTemporary([&](const char* name) {
    return linkat(AT_FDCWD, link.c_str(), AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0;
  });
  require(rename(temporary_.c_str(), target_.c_str()) == 0);
  temporary_.clear();

  // This makes the new name outlast a power cut. If it fails, either file is still whole.
  if (descriptor_.reset(open(folder_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)))
    fsync(descriptor_.get());
}

void AtomicFile::require(bool success) const {
  if (!success)
    raise(NNC_ERROR_FILE, "cannot write ", path_, ": ", std::strerror(errno));
}

} // namespace nnc::runtime

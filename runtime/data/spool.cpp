#include "data/spool.h"

#include "data/error.h"

#include <cerrno>
#include <cstring>
#include <fcntl.h>
#include <filesystem>
#include <sys/mman.h>
#include <unistd.h>

namespace nnc::data {
namespace {

void require(bool success) {
  if (!success)
    fail("cannot unpack data into a temporary file: {}; TMPDIR chooses the folder",
         std::strerror(errno));
}

} // namespace

Spool::Spool() {
  std::error_code error;
  std::string path = std::filesystem::temp_directory_path(error) / "nnc-data-XXXXXX";
  require(!error);
  const int descriptor = mkostemp(path.data(), O_CLOEXEC);
  require(descriptor >= 0);
  unlink(path.c_str());
  file_ = fdopen(descriptor, "w+");
  require(file_ != nullptr);
}

Spool::~Spool() {
  if (address_ != nullptr)
    munmap(address_, size_);
  std::fclose(file_);
}

void Spool::append(const void* bytes, size_t size) {
  require(std::fwrite(bytes, 1, size, file_) == size);
  size_ += size;
}

std::string_view Spool::map() {
  if (size_ == 0)
    return {};
  require(std::fflush(file_) == 0);
  void* address = mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, fileno(file_), 0);
  require(address != MAP_FAILED);
  address_ = address;
  return {static_cast<const char*>(address_), size_};
}

} // namespace nnc::data

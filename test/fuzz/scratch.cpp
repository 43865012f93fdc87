#include "target.h"

#include <cstdlib>
#include <filesystem>
#include <fstream>

namespace nnc::fuzz {
namespace {

namespace fs = std::filesystem;

class TemporaryFolder {
public:
  TemporaryFolder() : path_(fs::temp_directory_path() / "nnc-fuzz-XXXXXX") {
    if (mkdtemp(path_.data()) == nullptr)
      throw std::system_error(errno, std::generic_category(), path_);
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  fs::path path() const { return path_; }

private:
  std::string path_;
};

} // namespace

std::string scratchFile(std::string_view name, std::string_view bytes) {
  static const TemporaryFolder folder;
  const fs::path path = folder.path() / name;
  std::ofstream file(path, std::ios::binary);
  file.exceptions(std::ios::failbit | std::ios::badbit);
  file << bytes << std::flush;
  return path;
}

} // namespace nnc::fuzz

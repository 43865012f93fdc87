#include "data/folder.h"

#include "data/error.h"
#include "data/vocabulary.h"

#include <algorithm>
#include <filesystem>

namespace nnc::data {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kImageExtensions[] = {".png", ".jpg", ".jpeg", ".jpe", ".jfif"};
constexpr std::string_view kOtherImageExtensions[] = {".avif", ".bmp", ".gif",  ".heic",
                                                      ".heif", ".jp2", ".jxl",  ".pgm",
                                                      ".ppm",  ".tif", ".tiff", ".webp"};
/// Where macOS's zip files and Synology's servers keep their notes on each file.
constexpr std::string_view kSystemFolders[] = {"__MACOSX", "@eaDir"};

bool hasExtension(std::string_view path, std::span<const std::string_view> extensions) {
  return std::ranges::count(extensions, fold(fs::path(path).extension().native())) != 0;
}

template <typename Visit>
void forEachFile(const std::string& folder, const Visit& visit, int depth = 0) {
  constexpr int kMaxDepth = 16;
  if (depth > kMaxDepth)
    fail("{} lies more than {} folders deep; does a link lead in a circle?", folder, kMaxDepth);
  for (const FolderEntry& entry : listFolder(folder))
    if (entry.isFolder)
      forEachFile(entry.path, visit, depth + 1);
    else
      visit(entry);
}

} // namespace

std::vector<FolderEntry> listFolder(const std::string& folder) {
  std::error_code error;
  std::vector<FolderEntry> entries;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    std::string name = entry.path().filename();
    std::error_code ignored;
    if (!name.starts_with('.') && std::ranges::count(kSystemFolders, name) == 0)
      entries.push_back({std::move(name), entry.path(), entry.is_directory(ignored)});
  }
  if (error)
    fail("cannot read {}: {}", folder, error.message());
  std::ranges::sort(entries, {}, &FolderEntry::name);
  return entries;
}

bool hasImageExtension(std::string_view path) {
  return hasExtension(path, kImageExtensions);
}

std::vector<std::string> findImages(const std::string& folder) {
  std::vector<std::string> images;
  forEachFile(folder, [&](const FolderEntry& file) {
    if (hasImageExtension(file.name))
      images.push_back(file.path);
    else if (hasExtension(file.name, kOtherImageExtensions))
      fail("{} is not a PNG or JPEG image; convert it or move it away", file.path);
  });
  if (images.empty())
    fail("{} has no PNG or JPEG images and no MNIST-style files", folder);
  return images;
}

bool isMnistFile(const FolderEntry& entry) {
  return !entry.isFolder && entry.name.find("-ubyte") != std::string::npos;
}

std::vector<std::string> dataFilesIn(const std::string& folder) {
  std::vector<std::string> files;
  forEachFile(folder, [&](const FolderEntry& file) {
    if (isMnistFile(file) || hasImageExtension(file.name))
      files.push_back(file.path);
  });
  return files;
}

std::string classFolderOf(const std::string& image, const std::string& folder) {
  const size_t begin = image.find_first_not_of('/', folder.size());
  const size_t end = image.find('/', begin);
  if (end == std::string::npos)
    fail("{} has no label: put each image in a folder named for its class, or give --labels",
         image);
  return image.substr(begin, end - begin);
}

} // namespace nnc::data

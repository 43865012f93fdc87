#pragma once

#include <string>
#include <vector>

namespace nnc::data {

struct FolderEntry {
  std::string name;
  std::string path;
  bool isFolder;
};

/// A folder's entries in bytewise order, without hidden ones.
std::vector<FolderEntry> listFolder(const std::string& folder);

bool hasImageExtension(std::string_view path);

/// The PNG and JPEG files at any depth in a folder, in order. Fails if there are none, or if there
/// are images of another format, which would be left out unnoticed.
std::vector<std::string> findImages(const std::string& folder);

bool isMnistFile(const FolderEntry& entry);

/// Every file that a reader might take from a folder.
std::vector<std::string> dataFilesIn(const std::string& folder);

/// The name of the subfolder of `folder` that `image`, as `findImages` gave it, lies in.
std::string classFolderOf(const std::string& image, const std::string& folder);

} // namespace nnc::data

#include "data/idx.h"

#include "data/error.h"
#include "data/folder.h"
#include "runtime/file_format.h"

#include <algorithm>
#include <functional>

namespace nnc::data {
namespace {

constexpr std::pair<uint8_t, std::string_view> kTypes[] = {
    {0x08, "|u1"}, {0x09, "|i1"}, {0x0b, ">i2"}, {0x0c, ">i4"}, {0x0d, ">f4"}, {0x0e, ">f8"}};

bool nameContains(const FolderEntry& file, std::string_view part) {
  return file.name.find(part) != std::string::npos;
}

} // namespace

Array parseIdx(const File& file) {
  const auto byte = [&](size_t at) {
    if (at >= file.bytes.size())
      runtime::failCutOff(file.path, "it ends in its header");
    return static_cast<uint8_t>(file.bytes[at]);
  };
  const auto* type = std::ranges::find(kTypes, byte(2), [](const auto& row) { return row.first; });
  if (type == std::end(kTypes))
    fail("{} is not an IDX file: it has the unknown element type {:#x}", file.path, byte(2));

  Array array{.file = file, .shape = std::vector<int64_t>(byte(3))};
  size_t at = 4;
  for (int64_t& extent : array.shape)
    for (int i = 0; i < 4; ++i)
      extent = extent << 8 | byte(at++);
  array.elements = file.bytes.substr(at);
  array.encoding = encodingOf(type->second, file.path);
  checkSize(array);
  return array;
}

std::optional<std::string> findMnistFile(const std::string& folder, Split split, MnistPart part) {
  auto files = listFolder(folder);
  std::erase_if(files, std::not_fn(isMnistFile));
  if (files.empty())
    return std::nullopt;

  const bool training = split == Split::Training;
  const char* content = part == MnistPart::Images ? "images" : "labels";
  std::erase_if(files, [&](const FolderEntry& file) {
    const bool isTest = nameContains(file, "t10k") || nameContains(file, "test");
    return !nameContains(file, content) || !(training ? nameContains(file, "train") : isTest);
  });
  if (files.empty())
    fail("{} has no file of {} {}, such as {}-{}-idx{}-ubyte.gz", folder,
         training ? "training" : "test", content, training ? "train" : "t10k", content,
         part == MnistPart::Images ? 3 : 1);
  // An unpacked file often lies beside its archive.
  const std::string& chosen = files.front().path;
  for (const auto& other : std::span(files).subspan(1))
    if (other.path != chosen + ".gz")
      fail("both {} and {} could hold the {}; name the file instead of the folder", chosen,
           other.path, content);
  return chosen;
}

} // namespace nnc::data

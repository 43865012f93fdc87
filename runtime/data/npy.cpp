#include "data/npy.h"

#include "data/elements.h"
#include "data/error.h"
#include "runtime/file_format.h"
#include "runtime/numbers.h"

#include <fmt/format.h>

#include <charconv>

namespace nnc::data {
namespace {

/// Takes the header, a Python dictionary, off the front of `rest`.
std::string_view takeHeader(std::string_view& rest, const std::string& path) {
  const auto take = [&](size_t size) {
    if (rest.size() < size)
      runtime::failCutOff(path, "it ends in its header");
    const std::string_view taken = rest.substr(0, size);
    rest.remove_prefix(size);
    return taken;
  };
  const int version = static_cast<uint8_t>(take(8)[6]);
  if (version < 1 || version > 3)
    fail("{} has .npy version {}; versions 1 to 3 are read", path, version);
  size_t size = 0;
  for (int byte = 0; byte < (version == 1 ? 2 : 4); ++byte)
    size |= size_t{static_cast<uint8_t>(take(1)[0])} << (8 * byte);
  if (size > UINT16_MAX)
    fail("{} claims a header of {} bytes; the limit is {}", path, size, UINT16_MAX);
  return take(size);
}

/// The text from the start of the value of `key` up to `end`.
std::string_view field(std::string_view header, std::string_view key, std::string_view end,
                       const std::string& path) {
  const size_t colon = header.find(':', header.find(key));
  const size_t begin = header.find_first_not_of(": '\"(", colon);
  if (begin == std::string_view::npos)
    fail("{} is damaged: its header has no '{}'", path, key);
  return header.substr(begin, header.find_first_of(end, begin) - begin);
}

std::vector<int64_t> parseShape(std::string_view text, const std::string& path) {
  std::vector<int64_t> shape;
  size_t at = 0;
  while ((at = text.find_first_not_of(", L", at)) != std::string_view::npos) {
    int64_t extent = -1;
    at = std::from_chars(text.data() + at, text.data() + text.size(), extent).ptr - text.data();
    if (extent < 0)
      fail("{} is damaged: its header has no valid shape", path);
    if (shape.size() == runtime::kMaxStoredRank)
      fail("{} has more than {} axes", path, runtime::kMaxStoredRank);
    shape.push_back(extent);
  }
  return shape;
}

} // namespace

Array parseNpy(const File& file) {
  Array array{.file = file, .elements = file.bytes};
  const std::string_view header = takeHeader(array.elements, file.path);
  const std::string_view type = field(header, "descr", "'\"", file.path);
  if (type.starts_with('['))
    fail("{} holds records with named fields; save a plain array of numbers", file.path);
  array.encoding = encodingOf(type, file.path);
  const std::string_view order = field(header, "fortran_order", ", }", file.path);
  if (order != "True" && order != "False")
    fail("{} is damaged: its 'fortran_order' is neither True nor False", file.path);
  array.columnMajor = order == "True";
  array.shape = parseShape(field(header, "shape", ")", file.path), file.path);
  checkSize(array);
  return array;
}

std::string npyHeader(std::span<const int64_t> shape, int32_t type) {
  constexpr size_t kPrefixBytes = 10;
  constexpr size_t kAlignment = 64;
  std::string text =
      fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}{}), }}", numpyName(type),
                  fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
  text.append(kAlignment - 1 - (kPrefixBytes + text.size()) % kAlignment, ' ') += '\n';
  return fmt::format("\x93NUMPY\x01{}{}{}{}", '\0', static_cast<char>(text.size() & 0xff),
                     static_cast<char>(text.size() >> 8), text);
}

} // namespace nnc::data

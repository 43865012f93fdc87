#pragma once

#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

namespace nnc::data {

/// The form in which names are compared: no letter case, no surrounding spaces, and one spelling
/// for each accented or full-width letter.
std::string fold(std::string_view name);

/// Names must be UTF-8 to be saved with the weights.
bool isUtf8(std::string_view name);
void checkUtf8(std::string_view name, std::string_view place);
inline constexpr std::string_view kNotUtf8 = "is not UTF-8 text; save it as UTF-8";

/// The parts of `list` between its commas.
std::vector<std::string_view> splitList(std::string_view list);

/// One way in which a column writes a word.
struct Spelling {
  std::string text;
  size_t count;
  size_t firstLine;
};

/// The commonest spelling of each word, in bytewise order.
std::vector<std::string> distinctWords(std::span<const Spelling> spellings);

struct WordHash : std::hash<std::string_view> {
  using is_transparent = void;
};
using WordIndex = std::unordered_map<std::string, size_t, WordHash, std::equal_to<>>;

/// Finds words in a list, however they are spelt.
class Vocabulary {
public:
  explicit Vocabulary(const std::vector<std::string>& words);

  std::optional<size_t> find(std::string_view word) const;

private:
  WordIndex exact_;
  WordIndex folded_;
};

} // namespace nnc::data

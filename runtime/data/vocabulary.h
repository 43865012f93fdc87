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

/// Likewise, but letter case is kept.
std::string normalize(std::string_view name);

/// Names must be UTF-8 to be saved with the weights.
bool isUtf8(std::string_view name);
void checkUtf8(std::string_view name, std::string_view place);
inline constexpr std::string_view kNotUtf8 =
    "is not UTF-8 text; save it as UTF-8, or name a CSV file's encoding, as in --encoding "
    "windows-1252";

/// The parts of `list` between its commas.
std::vector<std::string_view> splitList(std::string_view list);

/// One way in which a column writes a word.
struct Spelling {
  std::string text;
  size_t count;
  size_t firstLine;
};

enum class LetterCase { Matters, Ignored };

/// The commonest spelling of each word, in bytewise order.
std::vector<std::string> distinctWords(std::span<const Spelling> spellings, LetterCase letterCase);

/// The number that `word` spells, if it is all digits.
std::optional<size_t> parseDigits(std::string_view word);

/// Orders names as people count, with "img2" before "img10".
bool comesFirstInCounting(const std::string& a, const std::string& b);

struct WordHash : std::hash<std::string_view> {
  using is_transparent = void;
};
using WordIndex = std::unordered_map<std::string, size_t, WordHash, std::equal_to<>>;

/// Finds words in a list. Letter case is ignored unless it tells two of them apart.
class Vocabulary {
public:
  explicit Vocabulary(const std::vector<std::string>& words);

  std::optional<size_t> find(std::string_view word) const;

private:
  WordIndex normalized_;
  /// Has nothing for a form that several words share.
  std::unordered_map<std::string, std::optional<size_t>> folded_;
};

} // namespace nnc::data

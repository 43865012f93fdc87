#include "data/error.h"

#include <algorithm>

namespace nnc::data {

std::string quote(std::string_view text) {
  std::string shown = fmt::format("{:.60}", text);
  std::ranges::replace_if(shown, [](unsigned char byte) { return byte < ' '; }, '?');
  return fmt::format("'{}{}'", shown, shown.size() < text.size() ? "..." : "");
}

std::string listWords(std::span<const std::string> words) {
  constexpr size_t kShown = 12;
  std::string list;
  for (const std::string& word : words.first(std::min(kShown, words.size())))
    list += (list.empty() ? "" : ", ") + quote(word);
  return words.size() > kShown ? list + ", ..." : list;
}

std::string counted(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : noun.ends_with('s') ? "es" : "s");
}

} // namespace nnc::data

#include "data/vocabulary.h"

#include "data/error.h"

#include <algorithm>
#include <charconv>
#include <cstring>
#include <unicode/bytestream.h>
#include <unicode/normalizer2.h>
#include <unicode/ustring.h>

namespace nnc::data {
namespace {

std::string inForm(std::string_view name, const icu::Normalizer2* (*form)(UErrorCode&)) {
  UErrorCode status = U_ZERO_ERROR;
  const icu::Normalizer2* normalizer = form(status);
  if (U_FAILURE(status))
    fail("cannot load Unicode's tables: {}", u_errorName(status));
  std::string folded;
  icu::StringByteSink sink(&folded);
  normalizer->normalizeUTF8(0, name, sink, nullptr, status);
  constexpr const char* kSpaces = " \t\r\n";
  return folded.erase(folded.find_last_not_of(kSpaces) + 1)
      .erase(0, folded.find_first_not_of(kSpaces));
}

} // namespace

std::string fold(std::string_view name) {
  return inForm(name, icu::Normalizer2::getNFKCCasefoldInstance);
}

std::string normalize(std::string_view name) {
  return inForm(name, icu::Normalizer2::getNFKCInstance);
}

bool isUtf8(std::string_view name) {
  UErrorCode status = U_ZERO_ERROR;
  u_strFromUTF8(nullptr, 0, nullptr, name.data(), static_cast<int32_t>(name.size()), &status);
  return status != U_INVALID_CHAR_FOUND;
}

void checkUtf8(std::string_view name, std::string_view place) {
  if (!isUtf8(name))
    fail("{}: {} {}", place, quote(name), kNotUtf8);
}

std::vector<std::string_view> splitList(std::string_view list) {
  std::vector<std::string_view> parts;
  for (size_t begin = 0; begin <= list.size(); begin += parts.back().size() + 1)
    parts.push_back(list.substr(begin, list.find(',', begin) - begin));
  return parts;
}

std::vector<std::string> distinctWords(std::span<const Spelling> spellings, LetterCase letterCase) {
  const auto keyOf = letterCase == LetterCase::Matters ? normalize : fold;
  std::unordered_map<std::string, const Spelling*> commonest;
  for (const Spelling& spelling : spellings) {
    const Spelling*& best = commonest[keyOf(spelling.text)];
    // A tie goes by the bytes, so that the order of the rows does not matter.
    if (best == nullptr ||
        std::tie(spelling.count, best->text) > std::tie(best->count, spelling.text))
      best = &spelling;
  }
  commonest.erase("");
  std::vector<std::string> words;
  words.reserve(commonest.size());
  for (const auto& [folded, spelling] : commonest)
    words.push_back(spelling->text);
  std::ranges::sort(words);
  return words;
}

std::optional<size_t> parseDigits(std::string_view word) {
  size_t number = 0;
  const auto [stop, error] = std::from_chars(word.data(), word.data() + word.size(), number);
  if (error != std::errc() || stop != word.data() + word.size())
    return std::nullopt;
  return number;
}

bool comesFirstInCounting(const std::string& a, const std::string& b) {
  return strverscmp(a.c_str(), b.c_str()) < 0;
}

Vocabulary::Vocabulary(const std::vector<std::string>& words) {
  for (size_t i = 0; i < words.size(); ++i) {
    normalized_.emplace(normalize(words[i]), i);
    if (const auto [entry, isNew] = folded_.emplace(fold(words[i]), i); !isNew)
      entry->second.reset();
  }
}

std::optional<size_t> Vocabulary::find(std::string_view word) const {
  if (const auto found = normalized_.find(normalize(word)); found != normalized_.end())
    return found->second;
  if (const auto found = folded_.find(fold(word)); found != folded_.end())
    return found->second;
  return std::nullopt;
}

} // namespace nnc::data

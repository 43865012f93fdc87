#include "data/csv_number.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>

namespace nnc::data {
namespace {

bool isDigit(char character) {
  return character >= '0' && character <= '9';
}

std::optional<double> parseWithPoint(std::string_view text) {
  double value = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || stop != text.data() + text.size() ||
      !std::isfinite(static_cast<float>(value)))
    return std::nullopt;
  return value;
}

std::optional<double> parseWithComma(std::string_view text, size_t comma) {
  std::array<char, 64> copy;
  if (text.size() > copy.size())
    return std::nullopt;
  text.copy(copy.data(), text.size());
  copy[comma] = '.';
  return parseWithPoint({copy.data(), text.size()});
}

} // namespace

std::optional<Number> parseNumber(std::string_view cell) {
  const bool isNegative = cell.starts_with('-');
  if (isNegative || cell.starts_with('+'))
    cell.remove_prefix(1);
  if (cell.starts_with('-'))
    return std::nullopt;

  const auto digits = static_cast<size_t>(std::ranges::find_if_not(cell, isDigit) - cell.begin());
  const std::string_view rest = cell.substr(digits);
  const DecimalMark mark = rest.starts_with('.')   ? DecimalMark::Point
                           : rest.starts_with(',') ? DecimalMark::Comma
                                                   : DecimalMark::None;
  const std::optional<double> magnitude =
      mark == DecimalMark::Comma ? parseWithComma(cell, digits) : parseWithPoint(cell);
  if (!magnitude)
    return std::nullopt;
  const bool isAmbiguous = mark != DecimalMark::None && rest.size() == 4 && digits >= 1 &&
                           digits <= 3 && cell[0] != '0' &&
                           std::ranges::all_of(rest.substr(1), isDigit);
  return Number{isNegative ? -*magnitude : *magnitude, mark, isAmbiguous};
}

bool isMissing(std::string_view cell) {
  constexpr std::string_view kMarks[] = {"", "?", "na", "n/a", "#n/a", "nan", "null"};
  const auto matches = [](unsigned char typed, char lower) { return std::tolower(typed) == lower; };
  return std::ranges::any_of(
      kMarks, [&](std::string_view mark) { return std::ranges::equal(cell, mark, matches); });
}

} // namespace nnc::data

#include "graph/scanner.h"

#include "graph/syntax.h"

#include <algorithm>
#include <charconv>

namespace nnc {
namespace {

std::string_view withoutLeadingBlanks(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(" \t\r"), text.size()));
}

} // namespace

Scanner::Scanner(std::string_view line, int number)
    : line_(withoutLeadingBlanks(line)), number_(number), rest_(line_) {}

bool Scanner::atNumber() const {
  return !rest_.empty() && rest_.front() >= '0' && rest_.front() <= '9';
}

bool Scanner::accept(char symbol) {
  return at(symbol) && !take(1).empty();
}

bool Scanner::accept(std::string_view keyword) {
  return nextWord() == keyword && !take(keyword.size()).empty();
}

bool Scanner::acceptKey(std::string_view key) {
  if (!accept(key))
    return false;
  expect('=');
  return true;
}

void Scanner::expect(char symbol) {
  if (!accept(symbol))
    expected(fmt::format("'{}'", symbol));
}

std::string_view Scanner::word() {
  if (nextWord().empty())
    expected("a name");
  return take(nextWord().size());
}

std::string Scanner::name() {
  if (!at('"'))
    return std::string(word());
  const size_t end = rest_.find('"', 1);
  const std::string_view quoted = take(end == std::string_view::npos ? rest_.size() : end + 1);
  if (end == std::string_view::npos)
    failAtLastToken("this name has no closing quote");

  std::string text;
  for (size_t i = 1; i < end; ++i) {
    auto byte = static_cast<unsigned char>(quoted[i]);
    if (byte == '\\') {
      const char* escape = quoted.data() + i;
      if (i + 3 >= end || escape[1] != 'x' ||
          std::from_chars(escape + 2, escape + 4, byte, 16).ptr != escape + 4)
        failAtLastToken("a backslash must be followed by x and two hexadecimal digits");
      i += 3;
    }
    text += static_cast<char>(byte);
  }
  return text;
}

int64_t Scanner::natural(int64_t most) {
  if (!atNumber())
    expected("a whole number");
  int64_t value = 0;
  const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
  take(static_cast<size_t>(end - rest_.data()));
  if (error != std::errc() || value > most)
    failAtLastToken(fmt::format("this number is past the limit of {}", most));
  return value;
}

template <typename Real>
Real Scanner::number() {
  Real value = 0;
  const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
  if (error == std::errc::invalid_argument)
    expected("a number");
  take(static_cast<size_t>(end - rest_.data()));
  if (error != std::errc())
    failAtLastToken("this number is out of range");
  return value;
}

template float Scanner::number();
template double Scanner::number();
template long double Scanner::number();

void Scanner::expected(std::string_view what) const {
  throw ParseError(fmt::format("expected {}", what),
                   rest_.substr(0, std::max<size_t>(nextWord().size(), 1)), number_);
}

void Scanner::failAtLastToken(const std::string& message) const {
  throw ParseError(message, last_, number_);
}

void Scanner::failAtLine(const std::string& message) const {
  throw ParseError(message, line_.substr(0, line_.find_last_not_of(" \t\r") + 1), number_);
}

std::string_view Scanner::nextWord() const {
  return {rest_.begin(), std::ranges::find_if_not(rest_, syntax::isWordCharacter)};
}

std::string_view Scanner::take(size_t length) {
  last_ = rest_.substr(0, length);
  rest_ = withoutLeadingBlanks(rest_.substr(length));
  return last_;
}

} // namespace nnc

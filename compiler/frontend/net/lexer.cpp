#include "frontend/net/lexer.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/ConvertUTF.h>

#include <array>

namespace nnc::net {
namespace {

using llvm::isDigit;

/// Longer ones come first.
constexpr auto kSymbols = std::to_array<std::string_view>(
    {"|>", "..", "//", "==", "!=", "<=", ">=", "&&", "||", "(", ")", "[", "]", "{",
     "}",  ",",  ":",  ".",  "=",  "+",  "-",  "*",  "/",  "%", "<", ">", "!"});

bool continuesName(char c) {
  return llvm::isAlnum(c) || c == '_';
}

class Lexer {
public:
  explicit Lexer(const Source& source) : source_(source), text_(source.text) {}

  Token next() {
    const int previousLine = line_;
    skipBlanks();
    start_ = end_;
    const Token::Kind kind = scan();
    return {kind, span(), line_ != previousLine};
  }

private:
  char peek(size_t ahead = 0) const {
    return end_ + ahead < text_.size() ? text_[end_ + ahead] : '\0';
  }
  Span span() const { return {&source_, text_.substr(start_, end_ - start_), line_}; }

  void skipWhile(bool (*holds)(char)) {
    while (end_ < text_.size() && holds(peek()))
      ++end_;
  }

  void skipBlanks() {
    while (llvm::isSpace(peek()) || peek() == '#') {
      if (peek() == '#')
        skipWhile([](char c) { return c != '\n'; });
      else if (text_[end_++] == '\n')
        ++line_;
    }
  }

  Token::Kind scan() {
    if (end_ == text_.size())
      return Token::Kind::End;
    const bool followsWord = end_ > 0 && continuesName(text_[end_ - 1]);
    if (isDigit(peek()) || (peek() == '.' && isDigit(peek(1)) && !followsWord))
      return scanNumber();
    if (peek() == '"')
      return scanString();
    if (!continuesName(peek()))
      return scanSymbol();
    skipWhile(continuesName);
    if (end_ - start_ > kMaxNameLength)
      failAt(span(), "this name is longer than the limit of {} characters", kMaxNameLength);
    return Token::Kind::Name;
  }

  Token::Kind scanNumber() {
    skipWhile(isDigit);
    // The dots in `1..4` and in the label `0.conv` are not the number's.
    if (peek() == '.' && peek(1) != '.' && (isDigit(peek(1)) || !continuesName(peek(1)))) {
      ++end_;
      skipWhile(isDigit);
    }
    if (llvm::toLower(peek()) == 'e' && (peek(1) == '-' || peek(1) == '+') && isDigit(peek(2)))
      end_ += 2;
    skipWhile(continuesName); // The exponent, or letters that make the whole a malformed number.
    return Token::Kind::Number;
  }

  Token::Kind scanString() {
    ++end_;
    skipWhile([](char c) { return c != '"' && c != '\n'; });
    if (peek() != '"')
      failAt(span(), "this string has no closing quote");
    ++end_;
    return Token::Kind::String;
  }

  Token::Kind scanSymbol() {
    for (const std::string_view symbol : kSymbols) {
      if (text_.substr(end_).starts_with(symbol)) {
        end_ += symbol.size();
        return Token::Kind::Symbol;
      }
    }
    failAtCharacter();
  }

  [[noreturn]] void failAtCharacter() const {
    if (llvm::isPrint(peek()))
      failAt(span(), "unexpected character '{}'", peek());
    const auto* bytes = reinterpret_cast<const llvm::UTF8*>(text_.data()) + end_;
    llvm::UTF32 code = 0;
    if (llvm::convertUTF8Sequence(&bytes, bytes + text_.size() - end_, &code,
                                  llvm::strictConversion) != llvm::conversionOK)
      failAt(span(), "unexpected byte {:#04x}; a .net file is UTF-8 text", peek() & 0xff);
    failAt(span(), "unexpected character U+{:04X}", code);
  }

  const Source& source_;
  std::string_view text_;
  size_t start_ = 0;
  size_t end_ = 0;
  int line_ = 1;
};

} // namespace

std::vector<Token> tokenize(const Source& source) {
  Lexer lexer(source);
  std::vector<Token> tokens;
  do
    tokens.push_back(lexer.next());
  while (tokens.back().kind != Token::Kind::End);
  return tokens;
}

} // namespace nnc::net

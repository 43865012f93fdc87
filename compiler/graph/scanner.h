#pragma once

#include "graph/tensor_type.h"
#include "support/error.h"

#include <cstdint>
#include <string>
#include <string_view>

namespace nnc {

/// A fault at a place in a graph's text. The message does not say where.
class ParseError : public UserError {
public:
  ParseError(const std::string& message, std::string_view place, int line)
      : UserError(message), place(place), line(line) {}

  /// Part of the text that was parsed.
  std::string_view place;
  int line;
};

/// Takes the tokens of one line of a graph's text, throwing ParseError at any that does not fit.
class Scanner {
public:
  Scanner(std::string_view line, int number);

  /// Whether only blanks or a comment are left.
  bool atEnd() const { return rest_.empty() || rest_.front() == '#'; }
  bool at(char symbol) const { return rest_.starts_with(symbol); }
  bool atNumber() const;

  bool accept(char symbol);
  bool accept(std::string_view keyword);
  /// Takes `key=` if it comes next.
  bool acceptKey(std::string_view key);
  void expect(char symbol);

  std::string_view word();
  /// A word, or any text in quotes.
  std::string name();
  int64_t natural(int64_t most = kMaxElements);
  /// A float or a double.
  template <typename Real>
  Real number();

  /// Says that something else stands where `what` should.
  [[noreturn]] void expected(std::string_view what) const;
  [[noreturn]] void failAtLastToken(const std::string& message) const;
  [[noreturn]] void failAtLine(const std::string& message) const;

private:
  std::string_view nextWord() const;
  std::string_view take(size_t length);

  std::string_view line_;
  int number_;
  std::string_view rest_;
  std::string_view last_;
};

} // namespace nnc

#pragma once

#include "frontend/net/source.h"

#include <vector>

namespace nnc::net {

/// Of a word, and of a layer's full name.
inline constexpr size_t kMaxNameLength = 512;

struct Token {
  /// Keywords are Names, so that labels such as `block.0` need no escape.
  enum class Kind { Name, Number, String, Symbol, End };

  Kind kind = Kind::End;
  Span span;
  /// No other token precedes it on its line.
  bool startsLine = false;

  bool is(std::string_view text) const { return span.text == text; }
};

/// The last token is an End. Throws SourceError.
std::vector<Token> tokenize(const Source& source);

} // namespace nnc::net

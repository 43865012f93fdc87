#pragma once

#include "graph/extent.h"

#include <map>
#include <set>
#include <string>
#include <string_view>

/// Names from users' files may hold any bytes. These functions make them safe to put into C.
namespace nnc {

/// A letter, then letters, digits and underscores.
bool isIdentifier(std::string_view name);

/// `name` with one underscore for each run of other characters between its letters and digits. If
/// that would not start with a letter, `stem` goes in front.
std::string toIdentifier(std::string_view name, std::string_view stem);

/// Whether C, C++ or their standard headers give this lower-case word a meaning.
bool isReservedWord(std::string_view word);

/// Numbers the names that would otherwise give the same macro.
class DistinctNames {
public:
  std::string claim(const std::string& wanted);

private:
  std::set<std::string> macros_;
};

/// For each size but the batch, the name of its field in the header.
std::map<std::string, std::string> sizeNamesInC(const Sizes& sizes);

/// A string literal for exactly these bytes, which is also inert inside a comment.
std::string toStringLiteral(std::string_view text);

} // namespace nnc

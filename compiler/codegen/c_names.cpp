#include "codegen/c_names.h"

#include <fmt/core.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Unicode.h>

#include <algorithm>

namespace nnc {
namespace {

/// Each between spaces.
constexpr std::string_view kReservedWords =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char class co_await"
    " co_return co_yield compl complex concept const const_cast consteval constexpr constinit"
    " continue decltype default delete do double dynamic_cast else enum errno explicit export"
    " extern false float for friend goto if imaginary inline int linux long mutable namespace new"
    " noexcept noreturn not not_eq nullptr operator or or_eq private protected public register"
    " reinterpret_cast requires restrict return short signed sizeof static static_assert"
    " static_cast stderr stdin stdout struct switch template this thread_local throw true try"
    " typedef typeid typename typeof typeof_unqual union unix unsigned using virtual void volatile"
    " while xor xor_eq ";

/// Whether two characters together would open or close a comment, or start a trigraph.
bool isActivePair(char first, char second) {
  return (first == '/' && second == '*') || (first == '*' && second == '/') ||
         (first == '?' && second == '?');
}

} // namespace

bool isIdentifier(std::string_view name) {
  return !name.empty() && llvm::isAlpha(name.front()) &&
         std::ranges::all_of(name, [](char c) { return llvm::isAlnum(c) || c == '_'; });
}

std::string toIdentifier(std::string_view name, std::string_view stem) {
  std::string spaced(name);
  std::ranges::replace_if(spaced, [](char c) { return !llvm::isAlnum(c); }, ' ');
  llvm::SmallVector<llvm::StringRef> words;
  llvm::SplitString(spaced, words);
  if (words.empty() || llvm::isDigit(words.front().front()))
    words.insert(words.begin(), stem);
  return llvm::join(words, "_");
}

bool isReservedWord(std::string_view word) {
  return word.ends_with("_t") ||
         kReservedWords.find(fmt::format(" {} ", word)) != std::string_view::npos;
}

std::string DistinctNames::claim(const std::string& wanted) {
  std::string name = wanted;
  for (int number = 2; !macros_.insert(llvm::StringRef(name).upper()).second; ++number)
    name = fmt::format("{}_{}", wanted, number);
  return name;
}

std::map<std::string, std::string> sizeNamesInC(const Sizes& sizes) {
  DistinctNames distinct;
  std::map<std::string, std::string> names;
  for (const Sizes::Size& size : sizes.others) {
    const std::string name = isIdentifier(size.name) ? size.name : toIdentifier(size.name, "size");
    names[size.name] = distinct.claim(isReservedWord(name) ? name + "_" : name);
  }
  return names;
}

std::string toStringLiteral(std::string_view text) {
  const bool isPrintableUtf8 = llvm::sys::unicode::columnWidthUTF8(text) >= 0;
  std::string literal = "\"";
  for (const char c : text) {
    const bool isPrintable = llvm::isASCII(c) ? llvm::isPrint(c) : isPrintableUtf8;
    if (c == '"' || c == '\\')
      literal += {'\\', c};
    else if (!isPrintable || isActivePair(literal.back(), c))
      literal += fmt::format("\\{:03o}", static_cast<unsigned char>(c));
    else
      literal += c;
  }
  return literal + '"';
}

} // namespace nnc

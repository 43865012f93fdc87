#include "driver/printable.h"

#include <fmt/core.h>
#include <llvm/Support/ConvertUTF.h>

#include <algorithm>
#include <utility>

namespace nnc {
namespace {

bool isControl(llvm::UTF32 character) {
  constexpr std::pair<llvm::UTF32, llvm::UTF32> kRanges[] = {
      {0x0000, 0x001f}, // C0
      {0x007f, 0x009f}, // DEL and C1
      {0x2028, 0x202e}, // Line breaks, and changes of direction
      {0x2066, 0x2069}, // More changes of direction
      {0xfffe, 0xffff}, // Not allowed in XML
  };
  return std::ranges::any_of(kRanges, [&](const auto& range) {
    return range.first <= character && character <= range.second;
  });
}

} // namespace

std::string printable(std::string_view text, std::string_view allowed) {
  std::string result;
  result.reserve(text.size());
  while (!text.empty()) {
    const auto* const start = reinterpret_cast<const llvm::UTF8*>(text.data());
    const llvm::UTF8* next = start;
    llvm::UTF32 character = 0;
    const bool isValid = llvm::convertUTF8Sequence(&next, start + text.size(), &character,
                                                   llvm::strictConversion) == llvm::conversionOK;
    const std::string_view bytes = text.substr(0, isValid ? next - start : 1);
    if (!isValid)
      result += fmt::format("\\x{:02x}", *start);
    else if (isControl(character) && allowed.find(bytes) == std::string_view::npos)
      result += fmt::format("\\u{:04x}", character);
    else
      result += bytes;
    text.remove_prefix(bytes.size());
  }
  return result;
}

} // namespace nnc

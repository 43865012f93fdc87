#pragma once

#include <string>
#include <string_view>

namespace nnc {

/// Text from a user's file as valid UTF-8 that neither a terminal nor an XML parser takes for more
/// than text. A control character becomes `\u001b`, as in JSON, unless it is one of `allowed`; a
/// byte that is not UTF-8 becomes `\xff`.
std::string printable(std::string_view text, std::string_view allowed = "");

} // namespace nnc

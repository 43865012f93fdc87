#pragma once

#include <string_view>

namespace nnc::runtime {

inline constexpr int kMaxJsonNesting = 16;

/// Checked before parsing, since the parser has no limit and spends memory on each level.
inline bool nestsTooDeeply(std::string_view json) {
  int depth = 0;
  bool inString = false;
  for (size_t i = 0; i < json.size() && depth <= kMaxJsonNesting; ++i) {
    if (json[i] == '"')
      inString = !inString;
    else if (json[i] == '\\')
      ++i;
    else if (!inString && (json[i] == '[' || json[i] == '{'))
      ++depth;
    else if (!inString && (json[i] == ']' || json[i] == '}'))
      --depth;
  }
  return depth > kMaxJsonNesting;
}

} // namespace nnc::runtime

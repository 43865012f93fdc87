#pragma once

#include <fmt/core.h>
#include <nnc/nnc.hpp>

#include <span>

namespace nnc::data {

/// Reports a fault in a data file, or in how it fits the model. The message names the file and row.
template <typename... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw Error(NNC_ERROR_FILE, fmt::format(format, std::forward<Args>(args)...));
}

inline constexpr std::string_view kImputeAdvice =
    "; to fill in missing numbers, start the net with `impute`";

/// The start of a text from a file, in quotes and without control characters.
std::string quote(std::string_view text);

/// The first few words, quoted.
std::string listWords(std::span<const std::string> words);

/// "1 cell", "2 cells".
std::string counted(size_t count, std::string_view noun);

} // namespace nnc::data

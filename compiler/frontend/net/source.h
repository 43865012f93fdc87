#pragma once

#include "support/error.h"

#include <filesystem>
#include <string>

namespace nnc {

/// A UserError whose message is a whole diagnostic, to be printed with no prefix:
/// "FILE:LINE:COLUMN: error: ...", the line itself, a caret and any notes.
class SourceError : public UserError {
public:
  using UserError::UserError;
};

/// A text in the `.net` language.
struct Source {
  /// The file's path, or what stands for it in diagnostics.
  std::string name;
  std::string text;
  /// Part of nnc itself. A fault that shows in such a text lies in the user's call of it.
  bool builtIn = false;
};

/// Of a `.net` file and those that it uses, together.
inline constexpr size_t kMaxNetMebibytes = 4;

/// Throws UserError unless it is a regular file within the limit.
std::string readBytes(const std::filesystem::path& path, size_t maxMebibytes);

/// Drops a byte-order mark, and takes a lone carriage return as a line's end.
Source sourceOf(const std::filesystem::path& path, std::string text);

/// Does both, for a `.net` file.
Source readSource(const std::filesystem::path& path);

/// Of a file that `source` names, relative to its own folder.
std::filesystem::path pathFrom(const Source& source, std::string_view name);

/// A stretch of a source, which must outlive it.
struct Span {
  const Source* source = nullptr;
  std::string_view text;
  int line = 0;

  bool isUsers() const { return source != nullptr && !source->builtIn; }
  /// From the start of this span to the end of `last`.
  Span through(const Span& last) const;
};

/// The place, the message, the source line and a caret. `severity` is "error" or "note".
std::string diagnostic(const Span& span, std::string_view severity, std::string_view message);

/// Throws SourceError if the user wrote `span`. Otherwise the error has no place yet, and is a
/// plain UserError.
[[noreturn]] void throwAt(const Span& span, const std::string& message);

template <typename... Args>
[[noreturn]] void failAt(const Span& span, fmt::format_string<Args...> format, Args&&... args) {
  throwAt(span, fmt::format(format, std::forward<Args>(args)...));
}

/// For something that may be said only once; adds a note about the first time.
[[noreturn]] void failRepeated(const Span& span, const Span& first, const std::string& message);

/// Returns `action()`, and gives `span` as the place to any error of it that has none.
template <typename Action>
auto blaming(const Span& span, const Action& action) {
  try {
    return action();
  } catch (const SourceError&) {
    throw;
  } catch (const UserError& error) {
    throwAt(span, error.what());
  }
}

} // namespace nnc

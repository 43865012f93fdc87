#include "frontend/net/source.h"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>

namespace nnc {
namespace {

/// How much of a long line is shown on either side of a fault's start.
constexpr size_t kExcerptBytes = 120;

bool startsCharacter(char byte) {
  return (byte & 0xc0) != 0x80;
}

/// One `filler` under each character of `text`. Tabs stay, to line up at any tab width.
std::string underlined(std::string_view text, char filler) {
  std::string marks;
  for (const char byte : text)
    if (startsCharacter(byte))
      marks += byte == '\t' ? byte : filler;
  return marks;
}

/// The first start of a character from `offset` on.
size_t characterAt(std::string_view text, size_t offset) {
  while (offset < text.size() && !startsCharacter(text[offset]))
    ++offset;
  return offset;
}

std::string printable(std::string text) {
  std::ranges::replace_if(text, [](unsigned char byte) { return byte < ' ' && byte != '\t'; }, '?');
  return text;
}

} // namespace

std::string readBytes(const std::filesystem::path& path, size_t maxMebibytes) {
  std::error_code error;
  const size_t size = file_size(path, error);
  if (error)
    fail("cannot read {}: {}", path.string(),
         error == std::errc::not_supported ? "it is not a regular file" : error.message());
  if (size > maxMebibytes << 20)
    fail("{} is past the limit of {} MiB", path.string(), maxMebibytes);
  std::string bytes(size, '\0');
  if (!std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes)))
    fail("cannot read {}: {}", path.string(), std::strerror(errno));
  return bytes;
}

Source sourceOf(const std::filesystem::path& path, std::string text) {
  const std::string_view byteOrderMark = "\xef\xbb\xbf";
  if (text.starts_with(byteOrderMark))
    text.erase(0, byteOrderMark.size());
  for (size_t i = 0; i < text.size(); ++i)
    if (text[i] == '\r' && text[i + 1] != '\n')
      text[i] = '\n';
  return {path.string(), std::move(text)};
}

std::filesystem::path pathFrom(const Source& source, std::string_view name) {
  return std::filesystem::path(source.name).parent_path() / name;
}

Source readSource(const std::filesystem::path& path) {
  return sourceOf(path, readBytes(path, kMaxNetMebibytes));
}

Span Span::through(const Span& last) const {
  return {source, {text.begin(), last.text.end()}, line};
}

std::string diagnostic(const Span& span, std::string_view severity, std::string_view message) {
  const std::string_view text = span.source->text;
  const size_t start = span.text.data() - text.data();
  std::string_view before = text.substr(0, start);
  before.remove_prefix(before.rfind('\n') + 1);
  std::string_view rest = text.substr(start, text.find_first_of("\r\n", start) - start);
  const size_t column = 1 + std::ranges::count_if(before, startsCharacter);

  before.remove_prefix(characterAt(before, before.size() - std::min(before.size(), kExcerptBytes)));
  rest = rest.substr(0, characterAt(rest, kExcerptBytes));
  const std::string marks = underlined(rest.substr(0, span.text.size()), '~').replace(0, 1, "^");
  return fmt::format("{}:{}:{}: {}: {}\n{}\n{}{}", span.source->name, span.line, column, severity,
                     message, printable(std::string(before).append(rest)), underlined(before, ' '),
                     marks);
}

void throwAt(const Span& span, const std::string& message) {
  if (span.isUsers())
    throw SourceError(diagnostic(span, "error", message));
  throw UserError(message);
}

void failRepeated(const Span& span, const Span& first, const std::string& message) {
  if (!span.isUsers() || !first.isUsers())
    throwAt(span, message);
  throw SourceError(diagnostic(span, "error", message) + "\n" +
                    diagnostic(first, "note", "the first is here"));
}

} // namespace nnc

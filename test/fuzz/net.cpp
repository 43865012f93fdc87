#include "frontend/net/lexer.h"
#include "model.h"
#include "target.h"

#include <algorithm>

namespace nnc::fuzz {
namespace {

/// Without a slash in any string, no `use` can lead out of the scratch folder.
bool staysInFolder(const std::string& path) {
  try {
    const Source source = readSource(path);
    return std::ranges::none_of(net::tokenize(source), [](const net::Token& token) {
      return token.kind == net::Token::Kind::String &&
             token.span.text.find('/') != std::string_view::npos;
    });
  } catch (const UserError&) {
    return false;
  }
}

} // namespace

bool accepts(std::string_view bytes) {
  static const std::string used = scratchFile("used.net", "block twice(x) { x + x }");
  const std::string path = scratchFile("model.net", bytes);
  return staysInFolder(path) && loaded(path);
}

} // namespace nnc::fuzz

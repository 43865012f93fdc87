#include "frontend/net/library.h"

#include "frontend/net/parser.h"
#include "prelude_text.h"

#include <llvm/ADT/StringRef.h>

#include <set>

namespace nnc::net {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMaxFiles = 256;

/// The same for all paths to one file.
fs::path identityOf(const fs::path& path) {
  std::error_code reportedOnReading;
  return fs::canonical(path, reportedOnReading);
}

} // namespace

const ast::File& Library::add(Source source) {
  const ast::File& file = files_.emplace_back(parseFile(sources_.emplace_back(std::move(source))));
  for (const ast::Block& block : file.blocks)
    define({.signature = &block.signature, .body = &block.body});
  return file;
}

const ast::File& Library::addWithUses(Source main) {
  std::set<fs::path> seen = {identityOf(main.name)};
  std::vector<const ast::File*> added = {&add(std::move(main))};
  size_t bytes = sources_.back().text.size();
  for (size_t next = 0; next < added.size(); ++next) {
    for (const ast::Expr& use : added[next]->uses) {
      const fs::path used = pathFrom(*use.span.source, std::get<ast::String>(use.node).text);
      if (const fs::path identity = identityOf(used);
          !identity.empty() && !seen.insert(identity).second)
        continue;
      if (added.size() == kMaxFiles)
        failAt(use.span, "a net can be made of at most {} files", kMaxFiles);
      Source source = blaming(use.span, [&] { return readSource(used); });
      bytes += source.text.size();
      if (bytes > kMaxNetMebibytes << 20)
        failAt(use.span, "a net's files together are past the limit of {} MiB", kMaxNetMebibytes);
      added.push_back(&add(std::move(source)));
    }
  }
  return *added.front();
}

void Library::add(const Builtin& builtin) {
  sources_.push_back({.text = std::string(builtin.signature), .builtIn = true});
  signatures_.push_back(parseSignature(sources_.back()));
  define({.signature = &signatures_.back(), .builtin = &builtin});
}

void Library::define(const Callable& callable) {
  const Span& name = callable.signature->name;
  if (const auto [first, isNew] = callables_.emplace(name.text, callable); !isNew)
    failRepeated(name, first->second.signature->name,
                 fmt::format("the block '{}' is defined twice", name.text));
}

const Callable* Library::find(std::string_view name) const {
  const auto found = callables_.find(name);
  return found == callables_.end() ? nullptr : &found->second;
}

std::vector<std::string_view> Library::names() const {
  std::vector<std::string_view> result;
  result.reserve(callables_.size());
  for (const auto& [name, callable] : callables_)
    result.push_back(name);
  return result;
}

const Library& standardLayers() {
  static const Library layers = [] {
    Library library;
    for (const auto family : {builtinsWithParameters(), builtinsWithoutParameters()})
      for (const Builtin& builtin : family)
        library.add(builtin);
    library.add(Source{.text = kLayersText, .builtIn = true});
    return library;
  }();
  return layers;
}

const Library& standardLosses() {
  static const Library losses = [] {
    Library library;
    library.add(Source{.text = kLossesText, .builtIn = true});
    return library;
  }();
  return losses;
}

std::string suggestion(std::string_view name, const std::vector<std::string_view>& candidates) {
  std::string_view closest;
  unsigned tooFar = std::min<unsigned>(name.size() / 3, 3) + 1;
  for (const std::string_view candidate : candidates) {
    const unsigned edits = llvm::StringRef(name).edit_distance_insensitive(candidate, true, tooFar);
    if (edits < tooFar) {
      closest = candidate;
      tooFar = edits;
    }
  }
  return closest.empty() ? "" : fmt::format("; did you mean '{}'?", closest);
}

} // namespace nnc::net

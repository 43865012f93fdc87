#pragma once

#include "frontend/net/ast.h"
#include "frontend/net/builtins.h"

#include <list>
#include <map>

namespace nnc::net {

/// A block or a built-in layer.
struct Callable {
  const ast::Signature* signature = nullptr;
  const ast::Body* body = nullptr;
  const Builtin* builtin = nullptr;
};

/// Things that can be called, by name. Owns their sources and syntax trees.
class Library {
public:
  Library() = default;
  Library(Library&&) noexcept = default;

  /// Adds the file's blocks. Throws SourceError if one of their names is taken.
  const ast::File& add(Source source);
  /// Also adds the blocks of all files that this one uses, directly or not.
  const ast::File& addWithUses(Source main);
  void add(const Builtin& builtin);

  const std::list<Source>& sources() const { return sources_; }

  /// Null if there is none.
  const Callable* find(std::string_view name) const;
  std::vector<std::string_view> names() const;

private:
  void define(const Callable& callable);

  // Spans and callables point into these, so their elements must never move.
  std::list<Source> sources_;
  std::list<ast::File> files_;
  std::list<ast::Signature> signatures_;
  std::map<std::string_view, Callable> callables_;
};

/// The built-in layers and the blocks of prelude/layers.net.
const Library& standardLayers();
/// The blocks of prelude/losses.net.
const Library& standardLosses();

/// "; did you mean 'NAME'?" if a candidate is close to `name`, else nothing.
std::string suggestion(std::string_view name, const std::vector<std::string_view>& candidates);

} // namespace nnc::net

#pragma once

#include "frontend/net/source.h"

#include <map>
#include <optional>
#include <set>
#include <vector>

namespace nnc::net {

/// Gives layers and parameters their dotted names, and sees that none is used twice.
///
/// Whether an unlabelled call has parameters is known only once it has been expanded. So it gets
/// its name on trial, and keeps it only if something inside it is named after it.
class Names {
public:
  void enterLabelled(std::string_view label, const Span& span);
  void enterUnlabelled(std::string_view kind, const Span& span);
  /// A scope that is no layer itself, such as one round of a `repeat`.
  void enterScope(std::string_view part);
  /// The full name of the layer that was entered last, unless it turned out to need none.
  std::optional<std::string> leave();

  /// The full name of the innermost scope, even if it is still on trial.
  const std::string& current() const { return scopes_.back().path; }
  /// The full name of something within the innermost scope.
  std::string qualified(std::string_view part) const;
  /// The key for a new parameter of the current layer; without a `leaf`, the layer's own name.
  std::string parameterKey(std::string_view leaf);

private:
  struct Scope {
    enum class State { NoLayer, OnTrial, Named };

    std::string path;
    State state = State::NoLayer;
    /// Empty for a labelled layer.
    std::string_view kind;
    Span span;
    /// How many unlabelled layers of each kind have been named in this scope.
    std::map<std::string_view, int> counts;
  };

  /// Ends the trial of all open scopes.
  void confirm();

  std::vector<Scope> scopes_ = std::vector<Scope>(1);
  std::map<std::string, Span> layers_;
  std::set<std::string> parameters_;
};

} // namespace nnc::net

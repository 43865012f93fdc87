#include "frontend/net/names.h"

#include "frontend/net/lexer.h"

namespace nnc::net {

void Names::enterLabelled(std::string_view label, const Span& span) {
  scopes_.push_back({qualified(label), Scope::State::OnTrial, {}, span});
  confirm();
}

void Names::enterUnlabelled(std::string_view kind, const Span& span) {
  const std::string name = fmt::format("{}{}", kind, scopes_.back().counts[kind] + 1);
  scopes_.push_back({qualified(name), Scope::State::OnTrial, kind, span});
}

void Names::enterScope(std::string_view part) {
  scopes_.push_back({qualified(part)});
}

std::optional<std::string> Names::leave() {
  Scope scope = std::move(scopes_.back());
  scopes_.pop_back();
  if (scope.state != Scope::State::Named)
    return std::nullopt;
  return std::move(scope.path);
}

std::string Names::parameterKey(std::string_view leaf) {
  confirm();
  std::string key = leaf.empty() ? current() : qualified(leaf);
  if (!parameters_.insert(key).second)
    fail("the parameter name '{}' is used twice", key);
  return key;
}

std::string Names::qualified(std::string_view part) const {
  std::string name = fmt::format("{}{}{}", current(), current().empty() ? "" : ".", part);
  if (name.size() > kMaxNameLength)
    fail("this layer's full name is longer than the limit of {} characters", kMaxNameLength);
  return name;
}

void Names::confirm() {
  for (size_t depth = 1; depth < scopes_.size(); ++depth) {
    Scope& scope = scopes_[depth];
    if (scope.state != Scope::State::OnTrial)
      continue;
    if (const auto [first, isNew] = layers_.emplace(scope.path, scope.span); !isNew)
      failRepeated(scope.span, first->second,
                   fmt::format("the name '{}' is used twice{}", scope.path,
                               scope.kind.empty() ? "" : "; give this layer a label"));
    scope.state = Scope::State::Named;
    ++scopes_[depth - 1].counts[scope.kind];
  }
}

} // namespace nnc::net

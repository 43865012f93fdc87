#include "graph/affine.h"

#include <algorithm>
#include <cstdlib>

namespace nnc {

Affine Affine::variable(size_t number) {
  Affine result;
  result.terms_.push_back({number, 1});
  return result;
}

int64_t Affine::coefficient(size_t variable) const {
  const auto term = std::ranges::find(terms_, variable, &Term::variable);
  return term == terms_.end() ? 0 : term->coefficient;
}

std::optional<size_t> Affine::asVariable() const {
  if (constant_ == 0 && terms_.size() == 1 && terms_[0].coefficient == 1)
    return terms_[0].variable;
  return std::nullopt;
}

Affine Affine::substitute(const std::vector<Affine>& values) const {
  Affine result = constant_;
  for (const Term& term : terms_)
    result = result + values.at(term.variable) * term.coefficient;
  return result;
}

Interval Affine::range(const Dims& extents) const {
  Interval result{constant_, constant_};
  for (const Term& term : terms_)
    result = result + Interval{0, extents.at(term.variable) - 1} * term.coefficient;
  return result;
}

Affine operator+(const Affine& left, const Affine& right) {
  Affine sum = left;
  sum.constant_ = checkedAdd(left.constant_, right.constant_);
  for (const Affine::Term& term : right.terms_) {
    const auto place =
        std::ranges::lower_bound(sum.terms_, term.variable, {}, &Affine::Term::variable);
    if (place == sum.terms_.end() || place->variable != term.variable)
      sum.terms_.insert(place, term);
    else
      place->coefficient = checkedAdd(place->coefficient, term.coefficient);
  }
  std::erase_if(sum.terms_, [](const Affine::Term& term) { return term.coefficient == 0; });
  return sum;
}

Affine operator*(Affine expression, int64_t factor) {
  if (factor == 0)
    return 0;
  expression.constant_ = checkedMul(expression.constant_, factor);
  for (Affine::Term& term : expression.terms_)
    term.coefficient = checkedMul(term.coefficient, factor);
  return expression;
}

std::string toString(const Affine& index,
                     const std::function<std::string(size_t)>& nameOfVariable) {
  std::string text;
  const auto append = [&](int64_t factor, const std::string& variable) {
    if (text.empty())
      text = factor < 0 ? "-" : "";
    else
      text += factor < 0 ? " - " : " + ";
    if (variable.empty() || std::abs(factor) != 1)
      text += std::to_string(std::abs(factor)) + (variable.empty() ? "" : "*");
    text += variable;
  };
  for (const auto& [variable, coefficient] : index.terms())
    append(coefficient, nameOfVariable(variable));
  if (index.constant() != 0 || index.isConstant())
    append(index.constant(), "");
  return text;
}

IndexMap variables(size_t count, size_t first) {
  IndexMap map;
  for (size_t i = 0; i < count; ++i)
    map.push_back(Affine::variable(first + i));
  return map;
}

IndexMap substitute(const IndexMap& map, const std::vector<Affine>& values) {
  IndexMap result;
  for (const Affine& index : map)
    result.push_back(index.substitute(values));
  return result;
}

bool dependsOn(const IndexMap& map, size_t variable) {
  return std::ranges::any_of(map,
                             [&](const Affine& index) { return index.coefficient(variable) != 0; });
}

} // namespace nnc

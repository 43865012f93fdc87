#include "frontend/layers/labels.h"

#include "support/error.h"

#include <array>

namespace nnc {
namespace {

constexpr std::array<std::string_view, 3> kPrefixes = {"values:", "class:", "binary:"};

} // namespace

LabelName LabelName::parse(std::string_view name) {
  for (size_t kind = 0; kind < kPrefixes.size(); ++kind)
    if (name.starts_with(kPrefixes[kind]))
      return {static_cast<Kind>(kind), std::string(name.substr(kPrefixes[kind].size()))};
  fail("the label '{}' is not named values:OUTPUT, class:OUTPUT or binary:OUTPUT", name);
}

std::string LabelName::text() const {
  return std::string(kPrefixes[static_cast<size_t>(kind)]) + output;
}

} // namespace nnc

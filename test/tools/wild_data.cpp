#include "wild_data.h"

#include "tool.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace nnc::test {
namespace {

enum Trouble : uint64_t { Outliers, Zeros, NoData, Offset, Infinities, Nans, TroubleCount };

void spoil(Elements& elements, Trouble trouble, runtime::Random& random) {
  const auto anywhere = [&] {
    return elements.begin() + static_cast<ptrdiff_t>(random.below(elements.size()));
  };
  if (trouble == Offset) {
    for (Number& element : elements)
      element = static_cast<float>(element + 288);
  } else if (trouble == Zeros || trouble == NoData) {
    const auto start = anywhere();
    const ptrdiff_t length = std::min(elements.end() - start, 1 + std::ssize(elements) / 8);
    std::fill_n(start, length, trouble == Zeros ? 0 : -9999);
  } else {
    const double size = trouble == Outliers ? 6e4 : trouble == Infinities ? INFINITY : NAN;
    for (const double sign : {1, -1})
      *anywhere() = static_cast<float>(sign * size * random.uniform(0.5, 1));
  }
}

/// Anything that the type holds, its least and greatest values among them.
void spoilIntegers(Elements& elements, DType dtype, runtime::Random& random) {
  constexpr Number kInfinity = std::numeric_limits<Number>::infinity();
  for (Number& element : elements) {
    const uint64_t kind = random.below(8);
    if (kind < 2)
      element = convertedTo(dtype, kind == 0 ? -kInfinity : kInfinity);
    else if (kind < 6)
      element = fromBits(dtype, random.bits());
  }
}

} // namespace

NamedElements withWildInputs(const Graph& model, const Sizes& sizes, NamedElements sources,
                             Wildness wildness, const runtime::Random& random) {
  for (const Value input : model.nodesOf(Op::Input)) {
    runtime::Random own = random.split("wild " + input->name);
    const uint64_t kinds = wildness == Wildness::Finite ? Infinities : TroubleCount;
    Elements& elements = sources.at(input->name);
    if (isFloat(input->dtype) && !elements.empty())
      spoil(elements, static_cast<Trouble>(own.below(kinds)), own);
    else if (isInteger(input->dtype) && wildness == Wildness::Any && !shortestTable(input, sizes))
      spoilIntegers(elements, input->dtype, own);
    for (Number& element : elements)
      element = convertedTo(input->dtype, element);
  }
  return sources;
}

NamedElements unaffectedPart(NamedElements actual, const NamedElements& onWild,
                             const NamedElements& onTame) {
  for (auto& [name, elements] : actual)
    for (size_t i = 0; i < elements.size(); ++i)
      if (onWild.at(name)[i] != onTame.at(name)[i])
        elements[i] = onTame.at(name)[i];
  return actual;
}

} // namespace nnc::test

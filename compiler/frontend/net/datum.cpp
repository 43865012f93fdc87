#include "frontend/net/datum.h"

#include "graph/build.h"
#include "graph/type_rules.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace nnc::net {
namespace {

constexpr int64_t kMaxInteger = std::numeric_limits<int32_t>::max();

struct Describe {
  std::string operator()(Nothing /*nothing*/) const { return "nothing"; }
  std::string operator()(double number) const { return fmt::format("the number {}", number); }
  std::string operator()(bool flag) const { return fmt::format("'{}'", flag); }
  std::string operator()(Word word) const { return fmt::format("'{}'", word.text); }
  std::string operator()(Text /*text*/) const { return "a string"; }
  std::string operator()(const Tuple& /*tuple*/) const { return "a tuple"; }
  std::string operator()(Value x) const { return "a tensor of shape " + toString(x->shape); }
  std::string operator()(const List& list) const {
    return fmt::format("a list of {}", list.items().size());
  }
};

template <typename T>
const T& expect(const Given& given, std::string_view expected) {
  if (!given.is<T>())
    given.failExpecting(expected);
  return std::get<T>(given.datum);
}

} // namespace

List::List(std::vector<Datum> items) : totalSize_(std::ssize(items)) {
  for (const Datum& item : items) {
    if (const auto* inner = std::get_if<List>(&item)) {
      totalSize_ += inner->totalSize_;
      depth_ = std::max(depth_, inner->depth_ + 1);
    }
  }
  if (totalSize_ > kMaxListSize || depth_ > kMaxRank)
    fail("a list can hold at most {} items, nested at most {} deep", kMaxListSize, kMaxRank);
  items_ = std::make_shared<const std::vector<Datum>>(std::move(items));
}

std::string describe(const Datum& datum) {
  return std::visit(Describe(), datum);
}

bool Given::isWord(std::string_view text) const {
  return is<Word>() && std::get<Word>(datum).text == text;
}

Value Given::tensor() const {
  return expect<Value>(*this, "a tensor");
}

Value Given::tensorIn(Graph& graph) const {
  if (!is<double>() && !is<List>())
    return expect<Value>(*this, "a number or a tensor");
  Literal numbers = literal();
  return constant(graph, numbers.shape, std::move(numbers.values));
}

double Given::number() const {
  const double value = expect<double>(*this, "a number");
  if (std::abs(value) > std::numeric_limits<float>::max())
    failExpecting("within the range of a 32-bit float");
  return value;
}

int64_t Given::integer() const {
  const double value = expect<double>(*this, "a whole number");
  if (value != std::floor(value))
    failExpecting("a whole number");
  if (std::abs(value) > kMaxInteger)
    failExpecting(fmt::format("at most {} in size", kMaxInteger));
  return static_cast<int64_t>(value);
}

int64_t Given::atLeast(int64_t least) const {
  if (integer() < least)
    failExpecting(fmt::format("at least {}", least));
  return integer();
}

bool Given::flag() const {
  return expect<bool>(*this, "true or false");
}

std::string_view Given::text() const {
  return expect<Text>(*this, "a string").text;
}

std::vector<Given> Given::items() const {
  std::vector<Given> result;
  for (const Datum& item : expect<List>(*this, "a list").items())
    result.push_back({name, item, span});
  return result;
}

Literal Given::literal() const {
  if (!is<List>())
    return {{}, {number()}};
  Literal result;
  const std::vector<Given> rows = items();
  for (const Given& row : rows) {
    const Literal inner = row.literal();
    if (&row != &rows.front() && inner.shape != result.shape)
      failAt(span, "the rows of this list differ in shape: {} and {}", toString(result.shape),
             toString(inner.shape));
    result.shape = inner.shape;
    result.values.insert(result.values.end(), inner.values.begin(), inner.values.end());
  }
  result.shape.insert(result.shape.begin(), std::ssize(rows));
  return result;
}

Extent Given::extent() const {
  return isWord(kBatchWord.text) ? kBatch : atLeast(1);
}

Shape Given::shape() const {
  Shape result;
  for (const Given& item : items())
    result.push_back(item.extent());
  blaming(span, [&] { checkRank(result.size()); });
  return result;
}

void Given::failExpecting(std::string_view expected) const {
  failAt(span, "expected {} to be {}, but got {}", name, expected, describe(datum));
}

} // namespace nnc::net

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
  std::string operator()(const Extent& size) const { return fmt::format("'{}'", toString(size)); }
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

Datum datumOf(const Extent& extent) {
  return extent.isFixed() ? Datum(static_cast<double>(extent.fixed())) : Datum(extent);
}

void checkBatchIsFirst(const Shape& shape) {
  for (size_t axis = isBatched(shape) ? 1 : 0; axis < shape.size(); ++axis)
    if (shape[axis].dependsOn(kBatchName))
      fail("batch must stay the first axis, but the shape would be {}", toString(shape));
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

Value Given::tensorIn(Graph& graph, DType dtype) const {
  if (is<Extent>() && !offset().dependsOn(kBatchName))
    return sizeValue(graph, offset(), dtype);
  if (!is<double>() && !is<List>())
    return cast(expect<Value>(*this, "a number or a tensor"), dtype);
  Numbers numbers = literal();
  return constant(graph, numbers.shape, std::move(numbers.values), dtype);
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

Numbers Given::literal() const {
  if (!is<List>())
    return {{}, {number()}};
  Numbers result;
  const std::vector<Given> rows = items();
  for (const Given& row : rows) {
    const Numbers inner = row.literal();
    if (&row != &rows.front() && inner.shape != result.shape)
      failAt(span, "the rows of this list differ in shape: {} and {}", toString(result.shape),
             toString(inner.shape));
    result.shape = inner.shape;
    result.values.insert(result.values.end(), inner.values.begin(), inner.values.end());
  }
  result.shape.insert(result.shape.begin(), std::ssize(rows));
  return result;
}

Extent Given::offset() const {
  return is<Extent>() ? std::get<Extent>(datum) : integer();
}

Extent Given::extent() const {
  return is<Extent>() ? offset() : atLeast(1);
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

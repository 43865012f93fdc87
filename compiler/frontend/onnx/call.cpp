#include "frontend/onnx/call.h"

#include "support/error.h"

#include <algorithm>

namespace nnc::onnx {
namespace {

/// Larger results stay in the graph as the formula that makes them.
constexpr int64_t kMaxFoldedElements = 1 << 16;

} // namespace

bool Call::hasInput(size_t index) const {
  inputsSeen_ = std::max(inputsSeen_, index + 1);
  return index < inputCount() && !node_.inputs[index].empty();
}

const std::string& Call::inputName(size_t index) const {
  if (!hasInput(index))
    fail("input {} is missing", index + 1);
  return node_.inputs[index];
}

Form Call::dims(size_t index) const {
  return scope_.dimsOf(inputName(index));
}

Tensor Call::input(size_t index, Use use) {
  Tensor tensor = scope_.get(inputName(index), use);
  if (!tensor.value)
    fail("the input {:?} has no elements", inputName(index));
  readPosition_ |= tensor.isPosition;
  readOnlyKnown_ &= tensor.numbers != nullptr;
  readBatchSize_ |= tensor.countsSamples;
  return tensor;
}

std::vector<Tensor> Call::inputs(Use use) {
  std::vector<Tensor> tensors{input(0, use)};
  for (size_t index = 1; index < inputCount(); ++index)
    tensors.push_back(input(index, use));
  return tensors;
}

Value Call::optionalWeight(size_t index, Use use) {
  return hasInput(index) ? weight(index, use) : Value();
}

Value Call::weight(size_t index, Use use) {
  const Value value = input(index, use).value;
  if (isBatched(value->shape))
    failMixingSamples();
  return value;
}

Tensor Call::setting(size_t index) {
  return scope_.get(inputName(index), Use::Setting);
}

bool Call::isProduct(size_t index) const {
  const Value value = scope_.layerValue(inputName(index));
  return value && value->op == Op::Contract;
}

Tensor Call::known(size_t index) {
  Tensor tensor = fold(setting(index));
  budget().spend(std::ssize(*tensor.numbers));
  return tensor;
}

double Call::knownScalar(size_t index) {
  const std::vector<double> values = valuesOf(*known(index).numbers);
  if (values.size() != 1)
    fail("the input {:?} must be one number, but has {}", inputName(index), values.size());
  return values[0];
}

const Attribute* Call::attribute(const std::string& name) const {
  const auto found = node_.attributes.find(name);
  return found == node_.attributes.end() ? nullptr : &found->second;
}

double Call::number(const std::string& name, std::optional<double> absent) const {
  const Attribute* found = attribute(name);
  if (found ? found->numbers.size() != 1 : !absent)
    fail("the attribute {} must be one number", name);
  return found ? found->numbers[0] : *absent;
}

int64_t Call::integer(const std::string& name, std::optional<int64_t> absent) const {
  return integers(name, 1, absent)[0];
}

std::string Call::text(const std::string& name, const std::string& absent) const {
  const Attribute* found = attribute(name);
  return found ? found->text : absent;
}

Integers Call::integers(const std::string& name, size_t count,
                        std::optional<int64_t> absent) const {
  const Attribute* found = attribute(name);
  if (found ? found->numbers.size() != count : !absent)
    fail("the attribute {} must have {} number{}", name, count, count == 1 ? "" : "s");
  Integers result(count, absent.value_or(0));
  if (found)
    std::ranges::transform(found->numbers, result.begin(), wholeNumber);
  return result;
}

Numbers Call::list(const std::string& name, size_t index) {
  return hasInput(index) ? *known(index).numbers : list(name);
}

Numbers Call::list(const std::string& name) const {
  Numbers numbers;
  if (const Attribute* found = attribute(name))
    for (const double number : found->numbers)
      numbers.push_back({number});
  return numbers;
}

bool Call::hasOutput(size_t index) const {
  return index < outputCount() && !node_.outputs[index].empty();
}

std::string Call::nextOutput() {
  return yielded_ < outputCount() ? node_.outputs[yielded_++] : "";
}

void Call::yield(Tensor result) {
  if (!result.numbers && readOnlyKnown_ && !isBatched(result.value->shape) &&
      elementCount(result.shape) <= kMaxFoldedElements)
    result = fold(result);
  if (!result.numbers && !readPosition_)
    result.value = wrappedTo(result.type, result.value);
  if ((readBatchSize_ && !result.numbers) || (readPosition_ && !isInteger(result.type)))
    failMixingSamples();
  result.isPosition |= readPosition_ && result.value;
  scope_.define(nextOutput(), std::move(result));
}

void Call::yield(Data data) {
  scope_.define(nextOutput(), std::move(data));
}

void Call::forward(size_t index) {
  scope_.copy(inputName(index), nextOutput());
}

std::vector<double> valuesOf(const Numbers& numbers) {
  if (std::ranges::any_of(numbers, &Number::perSample))
    failMixingSamples();
  std::vector<double> values(numbers.size());
  std::ranges::transform(numbers, values.begin(), &Number::value);
  return values;
}

Integers integersOf(const Numbers& numbers) {
  Integers integers(numbers.size());
  std::ranges::transform(valuesOf(numbers), integers.begin(), wholeNumber);
  return integers;
}

size_t axisIn(size_t rank, int64_t axis) {
  const auto count = static_cast<int64_t>(rank);
  if (axis < -count || axis >= count)
    fail("a tensor with {} axes has no axis {}", rank, axis);
  return floorMod(axis, count);
}

Axes axesIn(size_t rank, const Numbers& axes) {
  Axes result;
  for (const int64_t axis : integersOf(axes)) {
    if (std::ranges::count(result, axisIn(rank, axis)) != 0)
      fail("axis {} is named twice", axis);
    result.push_back(axisIn(rank, axis));
  }
  return result;
}

} // namespace nnc::onnx

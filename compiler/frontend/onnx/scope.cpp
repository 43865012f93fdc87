#include "frontend/onnx/scope.h"

#include "frontend/layers/shape.h"
#include "graph/build.h"
#include "support/error.h"

#include <algorithm>
#include <cmath>

namespace nnc::onnx {
namespace {

bool isOnesOrZeros(const std::vector<float>& values) {
  return (values[0] == 0 || values[0] == 1) &&
         std::ranges::count(values, values[0]) == std::ssize(values);
}

/// Whether it has zeros and one other value, such as 1 or -10000, which no training leaves behind.
bool isMask(const std::vector<float>& values) {
  const auto other = std::ranges::find_if(values, [](float x) { return x != 0; });
  const int64_t zeros = std::ranges::count(values, 0);
  return zeros != 0 && other != values.end() &&
         zeros + std::ranges::count(values, *other) == std::ssize(values);
}

} // namespace

Scope::Scope(Graph& graph, const Model& model) : graph_(graph), opset_(model.opset) {
  for (const auto& [name, data] : model.initializers)
    stored_[name] = {data, true};
}

bool Scope::contains(const std::string& name) const {
  return computed_.contains(name) || stored_.contains(name);
}

Form Scope::dimsOf(const std::string& name) const {
  if (computed_.contains(name))
    return computed_.at(name);
  return {stored_.at(name).data.shape};
}

Tensor Scope::get(const std::string& name, Use use) {
  if (computed_.contains(name))
    return computed_.at(name);
  Stored& stored = stored_.at(name);
  if (use == Use::Statistic && stored.isParameterFor(use))
    return Tensor(addParameter(name, stored, use));
  if (!stored.parameter && stored.isParameterFor(use))
    stored.parameter = addParameter(name, stored, use);
  if (stored.parameter && use != Use::Setting)
    return Tensor(stored.parameter);
  if (!stored.constant)
    stored.constant = tensorOf(graph_, stored.data);
  return *stored.constant;
}

Value Scope::layerValue(const std::string& name) const {
  const auto found = computed_.find(name);
  if (found == computed_.end() || found->second.numbers || !found->second.isPlain())
    return {};
  return found->second.value;
}

void Scope::define(const std::string& name, Tensor tensor) {
  computed_[name] = std::move(tensor);
}

void Scope::define(const std::string& name, Data data) {
  stored_[name] = {std::move(data)};
}

void Scope::copy(const std::string& from, const std::string& to) {
  if (computed_.contains(from))
    computed_[to] = computed_.at(from);
  else
    stored_[to] = {stored_.at(from).data, stored_.at(from).isInitializer};
}

bool Scope::Stored::isParameterFor(Use use) const {
  if (use == Use::Setting || data.type != DType::F32 || data.floats->empty())
    return false;
  if (use != Use::Operand && use != Use::Fixed)
    return !data.shape.empty();
  // An attention mask holds infinities, which no parameter may.
  return isInitializer && data.floats->size() > 1 &&
         std::ranges::all_of(*data.floats, [](float x) { return std::isfinite(x); });
}

bool Scope::Stored::isTrainedFor(Use use) const {
  if (use == Use::Fixed || use == Use::Statistic)
    return false;
  if (data.wasLearned)
    return *data.wasLearned;
  if (use == Use::Affine || use == Use::Filler)
    return !isOnesOrZeros(*data.floats) || (use == Use::Affine && isInitializer);
  const bool isBias = use == Use::Weight && data.shape.size() == 1;
  return isBias || !isMask(*data.floats);
}

Value Scope::addParameter(const std::string& name, const Stored& stored, Use use) {
  std::string unique = name;
  while (parameterNames_[unique]++ != 0)
    unique = fmt::format("{}.{}", unique, parameterNames_[unique]);
  return param(
      graph_, unique, toShape(stored.data.shape),
      {.role = stored.isTrainedFor(use) ? Parameter::Role::Trainable : Parameter::Role::Fixed,
       .init = Parameter::Init::Given,
       .values = stored.data.floats});
}

Tensor tensorOf(Graph& graph, const Data& data) {
  if (!data.type)
    fail("a stored tensor has an element type other than float32, float64, integer or bool");
  checkTable(data.shape);
  const auto known = [&](const auto& elements) {
    Numbers numbers(elements.size());
    std::ranges::transform(elements, numbers.begin(), [](double x) { return Number{x}; });
    return knownTensor(graph, data.shape, std::move(numbers), *data.type);
  };
  return data.floats ? known(*data.floats) : known(*data.numbers);
}

} // namespace nnc::onnx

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

bool isParameterFor(Use use, const Data& data, bool isInitializer) {
  if (use == Use::Setting || !data.floats || data.floats->empty())
    return false;
  if (use != Use::Operand && use != Use::Fixed)
    return !data.dims.empty();
  // An attention mask holds infinities, which no parameter may.
  return isInitializer && data.floats->size() > 1 &&
         std::ranges::all_of(*data.floats, [](float x) { return std::isfinite(x); });
}

bool isTrainedFor(Use use, const Data& data, bool isInitializer) {
  if (use == Use::Fixed || use == Use::Statistic)
    return false;
  if (data.wasLearned)
    return *data.wasLearned;
  if (use == Use::Affine || use == Use::Filler)
    return !isOnesOrZeros(*data.floats) || (use == Use::Affine && isInitializer);
  const bool isBias = use == Use::Weight && data.dims.size() == 1;
  return isBias || !isMask(*data.floats);
}

Tensor tensorLike(const Data& data, Value value = {}) {
  if (!data.type)
    fail("a stored tensor has the element type {}, which is not supported",
         nameOfTypeNumbered(data.typeNumber));
  Tensor tensor(toShape(data.dims), *data.type);
  tensor.value = value;
  return tensor;
}

} // namespace

Scope::Scope(Destination& destination, const Opsets& opsets, const Body& body, const Scope* outer)
    : destination_(destination), opsets_(opsets), outer_(outer) {
  for (const auto& [name, data] : body.initializers)
    add({.name = name, .data = data, .isInitializer = true});
}

int64_t Scope::opset(const std::string& domain) const {
  const auto found = opsets_.find(domain);
  if (found == opsets_.end())
    fail("no opset is imported for its domain");
  return found->second;
}

const std::shared_ptr<Scope::Entry>& Scope::find(const std::string& name) const {
  if (const auto found = entries_.find(name); found != entries_.end())
    return found->second;
  if (!outer_)
    fail("{:?} is used before anything defines it", name);
  return outer_->find(name);
}

Tensor Scope::peek(const std::string& name) const {
  const Entry& entry = *find(name);
  return entry.data ? tensorLike(*entry.data) : *entry.tensor;
}

Value Scope::computedValue(const std::string& name) const {
  const Entry* entry = defines(name) ? find(name).get() : nullptr;
  return entry && !entry->data ? entry->tensor->value : Value();
}

bool Scope::isText(const std::string& name) const {
  return find(name)->data && find(name)->data->isText;
}

Tensor Scope::get(const std::string& name, Use use) {
  Entry& entry = *find(name);
  if (entry.data && isParameterFor(use, *entry.data, entry.isInitializer)) {
    if (use == Use::Statistic)
      return tensorLike(*entry.data, addParameter(entry, use));
    if (!entry.parameter)
      entry.parameter = addParameter(entry, use);
  }
  if (entry.parameter && use != Use::Setting)
    return tensorLike(*entry.data, entry.parameter);
  if (!entry.tensor)
    entry.tensor = tensorOf(graph(), *entry.data);
  return *entry.tensor;
}

void Scope::add(Entry entry) {
  std::shared_ptr<Entry>& slot = entries_[entry.name];
  slot = std::make_shared<Entry>(std::move(entry));
}

void Scope::define(const std::string& name, Tensor tensor) {
  add({.name = name, .tensor = std::move(tensor)});
}

void Scope::define(const std::string& name, Data data) {
  add({.name = name, .data = std::move(data)});
}

void Scope::share(const std::string& name, const Scope& other, const std::string& otherName) {
  entries_[name] = other.find(otherName);
}

void Scope::copy(const std::string& from, const std::string& to) {
  if (const Entry& entry = *find(from); entry.data)
    add({.name = to, .data = entry.data, .isInitializer = entry.isInitializer});
  else
    share(to, *this, from);
}

void Scope::declareUnread() {
  for (const auto& [name, entry] : entries_)
    if (entry && entry->data && isParameterFor(Use::Weight, *entry->data, true) &&
        !destination_.parameterNames.contains(entry->name))
      addParameter(*entry, Use::Fixed);
}

Value Scope::addParameter(const Entry& entry, Use use) {
  std::string unique = entry.name;
  while (destination_.parameterNames[unique]++ != 0)
    unique = fmt::format("{}.{}", unique, destination_.parameterNames[unique]);
  const bool isTrained =
      !destination_.isQuantized && isTrainedFor(use, *entry.data, entry.isInitializer);
  return param(graph(), destination_.prefix + unique, toShape(entry.data->dims),
               {.role = isTrained ? Parameter::Role::Trainable : Parameter::Role::Fixed,
                .init = Parameter::Init::Given,
                .values = entry.data->floats});
}

Tensor tensorOf(Graph& graph, const Data& data) {
  Tensor tensor = tensorLike(data);
  if (isEmpty(tensor.shape))
    return tensor;
  // Quantised weights are constants, and as large as any others.
  if (bytesOf(tensor.type) > 1)
    checkTable(data.dims);
  tensor.value =
      data.floats ? constant(graph, tensor.shape,
                             Literal::ofBytes(DType::F32, std::as_bytes(std::span(*data.floats))))
                  : graph.add({.dtype = tensor.type, .shape = tensor.shape, .values = data.others});
  return tensor;
}

} // namespace nnc::onnx

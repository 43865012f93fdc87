#include "call.h"

#include "support/error.h"

#include <cstring>

namespace nnc::python {
namespace {

/// Together with the size of an element, these tell a type.
std::string_view formatsOf(std::string_view typeName) {
  if (typeName == "bool")
    return "?";
  if (typeName.starts_with("float"))
    return "fde";
  return typeName.starts_with("uint") ? "BHILQ" : "bhilq";
}

Interface::Tensor describe(size_t number, const nnc_tensor& tensor, bool isRepeated) {
  const char* typeName = numpyTypeName(tensor.type);
  return {number, nnc_type_bytes(tensor.type), formatsOf(typeName),
          nb::module_::import_("numpy").attr("dtype")(typeName), isRepeated};
}

std::optional<Interface::Axis> findAxis(const Signature& signature, const Extent& size) {
  for (size_t input = 0; input < signature.inputs.size(); ++input) {
    const Shape& shape = signature.inputs[input].shape;
    if (const auto found = std::ranges::find(shape, size); found != shape.end())
      return Interface::Axis{input, static_cast<int>(found - shape.begin())};
  }
  return std::nullopt;
}

std::span<const int64_t> ownDims(const nnc_shape& whole, const Interface::Tensor& tensor) {
  return std::span(whole.dims, static_cast<size_t>(whole.rank)).subspan(tensor.isRepeated ? 1 : 0);
}

bool hasType(const Py_buffer& array, const Interface::Tensor& tensor) {
  const std::string_view format = array.format;
  return static_cast<size_t>(array.itemsize) == tensor.elementBytes && format.size() == 1 &&
         tensor.formats.find(format) != std::string_view::npos &&
         reinterpret_cast<uintptr_t>(array.buf) % tensor.elementBytes == 0;
}

} // namespace

const char* numpyTypeName(int32_t type) {
  return runtime::elementType(type == NNC_BFLOAT16 ? NNC_UINT16 : type).name;
}

Interface::Interface(const nnc_model& model, const Signature& signature)
    : model(model), countAxis(findAxis(signature, kBatch)), mostSamples(model.max_count),
      numpyEmpty(nb::module_::import_("numpy").attr("empty")) {
  size_t number = 0;
  for (size_t i = 0; i < model.input_count; ++i)
    inputs.push_back(describe(number++, model.inputs[i], signature.inputs.at(i).isRepeated));
  for (size_t i = 0; i < model.output_count; ++i)
    outputs.push_back(describe(number++, model.outputs[i], signature.outputs.at(i).isRepeated));
  for (size_t i = 0; model.training != nullptr && i < model.training->label_count; ++i)
    labels.push_back(describe(number++, model.training->labels[i].tensor, false));
  for (const Sizes::Size& size : signature.bounds.others)
    sizeAxes.push_back(findAxis(signature, Extent::ofSize(size.name)));
}

Call::Call(const Interface& interface) : interface_(interface) {
  views_.reserve(interface.inputs.size() + interface.outputs.size() + interface.labels.size());
}

Call::~Call() {
  for (Py_buffer& array : views_)
    PyBuffer_Release(&array);
}

const Py_buffer* Call::view(nb::handle array, int flags) {
  if (PyObject_GetBuffer(array.ptr(), &views_.emplace_back(), flags) == 0)
    return &views_.back();
  views_.pop_back();
  return nullptr;
}

std::optional<size_t> Call::lengthOf(const std::optional<Interface::Axis>& place) const {
  if (!place)
    return 1;
  const Py_buffer& array = views_[place->input];
  if (place->axis >= array.ndim)
    return std::nullopt;
  return array.shape[place->axis];
}

bool Call::readSizes() {
  const std::optional<size_t> count = lengthOf(interface_.countAxis);
  if (!count || *count > interface_.mostSamples)
    return false;
  count_ = *count;
  for (size_t i = 0; i < interface_.model.size_count; ++i) {
    const std::optional<size_t> size = lengthOf(interface_.sizeAxes[i]);
    if (!size || *size > interface_.model.sizes[i].max)
      return false;
    sizes_.push_back(*size);
  }
  return true;
}

bool Call::fits(const Py_buffer& array, const Interface::Tensor& tensor) const {
  nnc_shape whole;
  return hasType(array, tensor) &&
         interface_.model.shape(tensor.number, count_, sizes_.data(), &whole) == NNC_OK &&
         std::ranges::equal(std::span(array.shape, static_cast<size_t>(array.ndim)),
                            ownDims(whole, tensor));
}

void* Call::placeOf(const Py_buffer& array, const Interface::Tensor& tensor) {
  if (!tensor.isRepeated || count_ <= 1)
    return array.buf;
  const auto* first = static_cast<const char*>(array.buf);
  std::vector<char>& copies = copies_.emplace_back();
  for (size_t sample = 0; sample < count_; ++sample)
    copies.insert(copies.end(), first, first + array.len);
  return copies.data();
}

bool Call::borrow(const nb::tuple& arrays, bool hasLabels) {
  const size_t inputCount = interface_.inputs.size();
  if (arrays.size() != inputCount + (hasLabels ? interface_.labels.size() : 0))
    return false;
  for (const nb::handle array : arrays) {
    if (view(array, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT) == nullptr) {
      PyErr_Clear();
      return false;
    }
  }
  if (!readSizes())
    return false;
  for (size_t i = 0; i < views_.size(); ++i) {
    const Interface::Tensor& tensor =
        i < inputCount ? interface_.inputs[i] : interface_.labels[i - inputCount];
    if (!fits(views_[i], tensor))
      return false;
    sources_.push_back(placeOf(views_[i], tensor));
  }
  return true;
}

nb::object Call::allocateOutputs() {
  nb::list arrays;
  for (const Interface::Tensor& tensor : interface_.outputs) {
    if (tensor.isRepeated && count_ == 0)
      fail("an output without a batch axis cannot be computed from no samples");
    const nnc_shape whole =
        runtime::shapeOf(interface_.model, tensor.number, count_, sizes_.data());
    nb::list shape;
    for (const int64_t length : ownDims(whole, tensor))
      shape.append(length);
    const nb::object array = interface_.numpyEmpty(shape, tensor.dtype);
    const Py_buffer* memory = view(array, PyBUF_WRITABLE);
    if (memory == nullptr)
      throw nb::python_error();
    outputs_.push_back(placeOf(*memory, tensor));
    arrays.append(array);
  }
  if (arrays.size() == 1)
    return arrays[0];
  return nb::tuple(arrays);
}

void Call::finishOutputs() {
  for (size_t i = 0; i < outputs_.size(); ++i)
    if (const Py_buffer& array = views_[sources_.size() + i]; array.buf != outputs_[i])
      std::memcpy(array.buf, outputs_[i], static_cast<size_t>(array.len));
}

} // namespace nnc::python

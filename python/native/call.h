#pragma once

#include "codegen/model_plan.h"
#include "runtime/tensors.h"

#include <llvm/ADT/SmallVector.h>

#include <nanobind/nanobind.h>

/// How Python's arrays become the arguments of generated code.
namespace nnc::python {

namespace nb = nanobind;

/// NumPy has no bfloat16, so as in C its bits travel as uint16.
const char* numpyTypeName(int32_t type);

/// What a compiled model's calls need to know beyond its descriptor. Made and destroyed with the
/// GIL.
struct Interface {
  struct Tensor {
    /// As nnc_model's `shape` counts them.
    size_t number;
    size_t elementBytes;
    /// The characters by which the buffer protocol may name its type.
    std::string_view formats;
    nb::object dtype;
    /// The code takes a copy for each sample, but Python sees one, in the model's own shape.
    bool isRepeated;
  };
  struct Axis {
    size_t input;
    int axis;
  };

  Interface(const nnc_model& model, const Signature& signature);

  const nnc_model& model;
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;
  std::vector<Tensor> labels;
  /// Where the arrays show the count and each size.
  std::optional<Axis> countAxis;
  std::vector<std::optional<Axis>> sizeAxes;
  /// A call with more is declined.
  size_t mostSamples;
  nb::object numpyEmpty;
};

/// The arrays of one call, borrowed. Only `inference` and `batch` work without the GIL.
class Call {
public:
  explicit Call(const Interface& interface);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call();

  /// Takes the inputs, then any labels. Returns false unless the code can read them as they are:
  /// dense, of the right types and shapes, and within the bounds.
  bool borrow(const nb::tuple& arrays, bool hasLabels);
  /// One array, or a tuple of several, which `inference` then writes.
  nb::object allocateOutputs();
  /// Call this after the code has run.
  void finishOutputs();

  runtime::Inference inference() const {
    return {count_, sizes_.data(), sources_.data(), outputs_.data()};
  }
  nnc_any_batch batch() const {
    return {count_, sizes_.data(), sources_.data(), sources_.data() + interface_.inputs.size()};
  }

private:
  static constexpr size_t kUsualTensors = 4;

  const Py_buffer* view(nb::handle array, int flags);
  std::optional<size_t> lengthOf(const std::optional<Interface::Axis>& place) const;
  bool readSizes();
  bool fits(const Py_buffer& array, const Interface::Tensor& tensor) const;
  /// The array's own memory, or else copies of it for each sample.
  void* placeOf(const Py_buffer& array, const Interface::Tensor& tensor);

  const Interface& interface_;
  size_t count_ = 1;
  llvm::SmallVector<size_t, kUsualTensors> sizes_;
  /// Never moved, since a view may point into itself.
  llvm::SmallVector<Py_buffer, kUsualTensors> views_;
  llvm::SmallVector<const void*, kUsualTensors> sources_;
  llvm::SmallVector<void*, kUsualTensors> outputs_;
  std::vector<std::vector<char>> copies_;
};

} // namespace nnc::python

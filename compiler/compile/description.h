#pragma once

#include "codegen/model_plan.h"

#include <nnc/abi.h>

#include <deque>
#include <span>

namespace nnc {

/// A descriptor without code, for reading data and weights before anything is compiled.
class Description {
public:
  /// The tensors get the shapes that their samples have at `sizes`.
  Description(std::string name, Signature signature, const Sizes& sizes);
  Description(const Description&) = delete;
  Description& operator=(const Description&) = delete;

  const nnc_model& model() const { return model_; }
  std::span<const nnc_label> labels() const { return labels_; }

private:
  nnc_tensor describe(const TensorInfo& tensor, const Sizes& sizes);

  // What the model points to.
  std::string name_;
  Signature signature_;
  std::deque<Dims> shapes_;
  std::vector<nnc_tensor> inputs_;
  std::vector<nnc_tensor> outputs_;
  std::vector<nnc_label> labels_;
  std::vector<nnc_parameter> parameters_;
  std::vector<const char*> unused_;

  nnc_model model_{};
};

} // namespace nnc

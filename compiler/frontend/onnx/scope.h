#pragma once

#include "frontend/onnx/folding.h"
#include "frontend/onnx/model.h"

namespace nnc::onnx {

/// What an operator does with an operand. ONNX does not say which stored tensors were learned, so
/// this decides what they become, together with their values and what the exporter recorded.
enum class Use {
  Operand,   ///< A parameter if it is an initializer of several finite floats, else a constant.
  Fixed,     ///< Likewise, but never trained.
  Weight,    ///< A parameter.
  Affine,    ///< Likewise: the scale or shift of a normalisation, which may stand for having none.
  Filler,    ///< Likewise, where ones or zeros can only stand for having none.
  Statistic, ///< A parameter that is never trained and never shared, since training updates it.
  Setting,   ///< A constant.
};

/// The tensors of a model, by name.
class Scope {
public:
  Scope(Graph& graph, const Model& model);

  Graph& graph() const { return graph_; }
  int64_t opset() const { return opset_; }
  Budget& budget() { return budget_; }

  bool contains(const std::string& name) const;
  Form dimsOf(const std::string& name) const;
  /// Adds a stored tensor to the graph when it is first used.
  Tensor get(const std::string& name, Use use);
  /// The value of a tensor that is computed at run time and has the model's axes; else null.
  Value layerValue(const std::string& name) const;

  void define(const std::string& name, Tensor tensor);
  /// For the value of a Constant node.
  void define(const std::string& name, Data data);
  /// PyTorch stores equal parameters once, and names the others with Identity nodes. They are
  /// parameters in their own right, so a copy of a stored tensor is stored too.
  void copy(const std::string& from, const std::string& to);

private:
  struct Stored {
    Data data;
    bool isInitializer = false;
    /// Each is absent until the tensor is used as one.
    Value parameter;
    std::optional<Tensor> constant;

    bool isParameterFor(Use use) const;
    bool isTrainedFor(Use use) const;
  };

  Value addParameter(const std::string& name, const Stored& stored, Use use);

  Graph& graph_;
  int64_t opset_;
  std::map<std::string, Stored> stored_;
  std::map<std::string, Tensor> computed_;
  /// How many parameters have asked for each name.
  std::map<std::string, int> parameterNames_;
  Budget budget_;
};

/// `data` as a constant.
Tensor tensorOf(Graph& graph, const Data& data);

} // namespace nnc::onnx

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

/// The graph that a model is imported into, with what all its scopes share.
struct Destination {
  Graph& graph;
  /// For the names of parameters and layers.
  std::string prefix;
  /// The graph is made for one sample, and gets its batch afterwards (see graph/samples.h).
  bool isForOneSample = false;
  /// No gradient passes through rounding, so none of the parameters is trained.
  bool isQuantized = false;

  Folder folder{graph};
  /// How many parameters have asked for each name.
  std::map<std::string, int> parameterNames;
};

/// The tensors of one body, by name.
class Scope {
public:
  /// A branch also sees the names of the `outer` scope; a function has none.
  Scope(Destination& destination, const Opsets& opsets, const Body& body,
        const Scope* outer = nullptr);

  Destination& destination() const { return destination_; }
  Graph& graph() const { return destination_.graph; }
  Folder& folder() const { return destination_.folder; }
  const Opsets& opsets() const { return opsets_; }
  int64_t opset(const std::string& domain) const;

  /// Whether this very scope has the name, even if it is lost.
  bool defines(const std::string& name) const { return entries_.contains(name); }
  /// False if its definition failed. Throws UserError if nothing has tried to define it.
  bool isAvailable(const std::string& name) const { return find(name) != nullptr; }
  /// Without its value, if it is stored.
  Tensor peek(const std::string& name) const;
  /// Null unless this very scope has computed it.
  Value computedValue(const std::string& name) const;
  bool isText(const std::string& name) const;
  /// Adds a stored tensor to the graph when it is first used.
  Tensor get(const std::string& name, Use use);

  void define(const std::string& name, Tensor tensor);
  /// For the value of a Constant node.
  void define(const std::string& name, Data data);
  /// Records that its definition failed, unless it has one.
  void lose(const std::string& name) { entries_.try_emplace(name); }
  /// Makes `name` the very tensor that `other` calls `otherName`.
  void share(const std::string& name, const Scope& other, const std::string& otherName);
  /// PyTorch stores equal parameters once, and names the others with Identity nodes. They are
  /// parameters in their own right, so a copy of a stored tensor is stored too.
  void copy(const std::string& from, const std::string& to);

  /// Adds the stored tensors that nothing has read as parameters, so that a weights file may hold
  /// them.
  void declareUnread();

private:
  struct Entry {
    std::string name;
    std::optional<Data> data;
    bool isInitializer = false;
    /// For stored data, each is absent until it is used as one. `tensor` is then its constant.
    Value parameter;
    std::optional<Tensor> tensor;
  };

  /// Null if it is lost.
  const std::shared_ptr<Entry>& find(const std::string& name) const;
  void add(Entry entry);
  Value addParameter(const Entry& entry, Use use);

  Destination& destination_;
  const Opsets& opsets_;
  const Scope* outer_;
  std::map<std::string, std::shared_ptr<Entry>> entries_;
};

/// `data` as a constant.
Tensor tensorOf(Graph& graph, const Data& data);

} // namespace nnc::onnx

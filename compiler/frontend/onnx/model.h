#pragma once

#include "graph/literal.h"
#include "graph/tensor_type.h"

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <set>

/// An ONNX file as plain structs, so that the operators need no protobuf headers.
namespace nnc::onnx {

/// The meaning of one of ONNX's numbers for element types, if nnc has that type.
std::optional<DType> typeNumbered(int64_t number);
/// For a message about a type that nnc does not have: "int4".
std::string nameOfTypeNumbered(int64_t number);

/// A tensor that is stored in the file. Copies share the elements.
struct Data {
  std::optional<DType> type;
  int64_t typeNumber = 0;
  Dims dims;
  /// The elements of a tensor of 16-bit or 32-bit floats.
  std::shared_ptr<const std::vector<float>> floats;
  /// Those of any other.
  std::shared_ptr<const Literal> others;
  /// The file has strings, and the elements are their positions.
  bool isText = false;
  /// Whether it comes from a parameter of the exported model, if the exporter recorded that.
  std::optional<bool> wasLearned;
};

struct Body;

struct Attribute {
  /// One or several integers or floats.
  Elements numbers;
  std::string text;
  std::vector<std::string> texts;
  std::optional<Data> tensor;
  std::shared_ptr<const Body> body;
  /// In a function: the attribute of the call that this one stands for.
  std::string reference;
};

using Attributes = std::map<std::string, Attribute>;

struct ModelNode {
  std::string name;
  /// Empty for the standard one.
  std::string domain;
  /// With the domain in front: "Conv", "ai.onnx.ml.Scaler".
  std::string type;
  /// Tells functions of one type apart.
  std::string overload;
  /// An empty name leaves an optional one out.
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  Attributes attributes;
};

/// An input or output.
struct Port {
  std::string name;
  std::optional<DType> type;
  int64_t typeNumber = 0;
  /// A symbolic axis is a size of the name that the file gives it, or else of the name INPUT_AXIS.
  /// Absent if not even the rank is declared.
  std::optional<Shape> shape;
};

/// The model's graph, a branch of an If, a loop's body, or a function.
struct Body {
  /// Without those that have an initializer.
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::map<std::string, Data> initializers;
  std::vector<ModelNode> nodes;
};

/// Versions by domain.
using Opsets = std::map<std::string, int64_t>;

struct Function {
  Body body;
  Opsets opsets;
  Attributes defaults;
};

struct Model {
  Body body;
  Opsets opsets;
  /// By type and overload.
  std::map<std::pair<std::string, std::string>, Function> functions;
  std::set<std::string> externalFiles;
};

/// Also reads external data, but only from files within the model's folder. Throws UserError.
Model readModel(std::string_view bytes, const std::filesystem::path& path);

} // namespace nnc::onnx

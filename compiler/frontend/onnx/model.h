#pragma once

#include "graph/tensor_type.h"

#include <map>
#include <memory>
#include <optional>
#include <set>

/// An ONNX file as plain structs, so that the operators need no protobuf headers.
namespace nnc::onnx {

/// The meaning of one of ONNX's numbers for element types, if nnc has that type.
std::optional<DType> typeNumbered(int64_t number);

/// A tensor that is stored in the file. Copies share the elements.
struct Data {
  std::optional<DType> type;
  Dims shape;
  /// The elements of an F32 tensor.
  std::shared_ptr<const std::vector<float>> floats;
  /// Those of any other.
  std::shared_ptr<const std::vector<double>> numbers;
  /// Whether it comes from a parameter of the exported model, if the exporter recorded that.
  std::optional<bool> wasLearned;
};

struct Attribute {
  /// One or several integers or floats.
  std::vector<double> numbers;
  std::string text;
  std::optional<Data> tensor;
};

struct ModelNode {
  std::string name;
  /// With the domain in front, unless that is the standard one.
  std::string type;
  /// An empty name leaves an optional one out.
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::map<std::string, Attribute> attributes;
};

/// An input or output of the model.
struct Port {
  std::string name;
  std::optional<DType> type;
  /// Has kBatch for each symbolic axis. Absent if not even the rank is declared.
  std::optional<Shape> shape;
};

struct Model {
  int64_t opset = 0;
  /// Without those that have an initializer.
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::map<std::string, Data> initializers;
  std::vector<ModelNode> nodes;
  std::set<std::string> externalFiles;
};

/// Also reads external data, but only from files within the model's folder. Throws UserError.
Model readModel(const std::string& path);

} // namespace nnc::onnx

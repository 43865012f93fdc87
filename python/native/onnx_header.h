#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace nnc::python {

/// What an ONNX file declares about itself, in the terms in which ONNX Runtime reports it.
struct OnnxHeader {
  /// A number, a name or nothing for each axis.
  using Shape = std::vector<std::optional<std::variant<int64_t, std::string>>>;
  /// The name, a type such as "tensor(float)", and the shape.
  using Port = std::tuple<std::string, std::string, Shape>;

  /// Throws UserError if the bytes are no ONNX model.
  explicit OnnxHeader(std::string_view bytes);

  /// Without those that have an initializer.
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::string producerName;
  std::string graphName;
  std::string graphDescription;
  std::string domain;
  std::string description;
  int64_t version = 0;
  std::map<std::string, std::string> metadata;
};

} // namespace nnc::python

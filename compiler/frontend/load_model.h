#pragma once

#include "graph/graph.h"
#include "support/error.h"

#include <filesystem>

namespace nnc {

/// What the command line may change about a model. Empty fields change nothing.
struct ModelOptions {
  /// Replaces the model's losses; written as in a `loss` statement: "hinge(margin=2)".
  std::string loss;
  /// Each is "INPUT=DIMS", and fixes the symbolic axes of an ONNX input.
  std::vector<std::string> shapes;
  /// The label of the layer whose value becomes the only output. The model's losses are dropped.
  std::string cut;
};

/// A `--shape` that could fit no model.
class ShapeOptionError : public UserError {
public:
  using UserError::UserError;
};

/// A `--loss` that cannot be applied. The message is a whole diagnostic, like a SourceError's.
class LossOptionError : public UserError {
public:
  using UserError::UserError;
};

struct LoadedModel {
  Graph graph;
  /// Includes the files that a `.net` file uses, and an ONNX model's external data.
  std::vector<std::string> filesRead;
};

/// Reads a `.net` file, an `.onnx` file or printed IR (`.nnir`). The graph is not pruned: it keeps
/// the parameters of layers that were cut off, which a weights file may still hold.
///
/// Throws UserError; a SourceError (net/source.h) if the fault has a place in a `.net` file.
LoadedModel loadModel(const std::filesystem::path& path, const ModelOptions& options = {});

/// The syntax tree of a `.net` file, as text.
std::string printSyntaxTree(const std::filesystem::path& path);

} // namespace nnc

#pragma once

#include "graph/graph.h"
#include "support/error.h"

#include <filesystem>
#include <functional>
#include <map>
#include <optional>

namespace nnc {

/// What the command line may change about a model. Empty fields change nothing.
struct ModelOptions {
  /// Replaces the model's losses; written as in a `loss` statement: "hinge(margin=2)".
  std::string loss;
  /// Each is "INPUT=DIMS", and gives numbers or names to the symbolic axes of an ONNX input.
  std::vector<std::string> shapes;
  /// Each is "INPUT=X,Y,...", and makes an input a constant. A single number fills it.
  std::vector<std::string> constants;
  /// The layers, or ONNX tensors, whose values become the outputs. The model's losses are dropped.
  std::vector<std::string> cuts;
  /// Set if the sizes will need bounds: those that have one. A refusal can then name the others.
  std::optional<std::vector<std::string>> boundedSizes;
  /// Gives numbers to the sizes of an ONNX model that needs them; see ImportOptions.
  std::function<std::optional<Graph>(Graph inputs)> fixSizes;
};

/// A `--shape`, `--set` or `--cut` that could fit no model.
class MalformedOption : public UserError {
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
  /// What has become of each size that an input declares. Sizes that must be equal are one.
  std::map<std::string, Extent> declaredSizes;
};

struct ModelFile {
  /// Gives the format, by its extension, and the folder of any other files that the model names.
  /// The file itself need not exist.
  std::filesystem::path path;
  std::string bytes;
};

/// By its name. Throws UserError if that is no model's.
bool isOnnx(const std::filesystem::path& path);

/// Takes a `.net` file, an `.onnx` file or printed IR (`.nnir`). The graph is not pruned: it keeps
/// the parameters of layers that were cut off, which a weights file may still hold.
///
/// Throws UserError; a SourceError (net/source.h) if the fault has a place in a `.net` file.
LoadedModel loadModel(ModelFile file, const ModelOptions& options = {});
/// Reads the file first.
LoadedModel loadModel(const std::filesystem::path& path, const ModelOptions& options = {});

/// The syntax tree of a `.net` file, as text.
std::string printSyntaxTree(const std::filesystem::path& path);

} // namespace nnc

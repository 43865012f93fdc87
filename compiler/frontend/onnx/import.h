#pragma once

#include "graph/graph.h"
#include "graph/literal.h"

#include <filesystem>
#include <functional>
#include <map>
#include <string>

namespace nnc {

struct ImportOptions {
  /// By input: numbers or other sizes for its symbolic axes.
  std::map<std::string, Shape> shapes;
  /// By input: the elements that make it a constant. A single one fills it.
  std::map<std::string, Elements> constants;
  /// Nodes or tensors that become the outputs. What they do not need is not imported.
  std::vector<std::string> cuts;
  /// Set if the sizes will need bounds: those that have one. A refusal then names the others.
  std::optional<std::vector<std::string>> boundedSizes;
  /// Called if the model cannot be imported with sizes that vary. Takes a graph of just the inputs,
  /// and returns it with numbers for the sizes, if it has any to give.
  std::function<std::optional<Graph>(Graph inputs)> fixSizes;
};

/// Translates the bytes of the ONNX file at `path` into a graph named after the file's stem.
/// Inputs, results, sizes and parameters keep their ONNX names, which may be any text. Adds the
/// files of external data to `externalFiles`, and to `declaredSizes` what each name that the file
/// gives an input's axis has become.
///
/// Throws UserError, with one message for everything that is not supported.
Graph importOnnx(std::string_view bytes, const std::filesystem::path& path,
                 const ImportOptions& options, std::vector<std::string>& externalFiles,
                 std::map<std::string, Extent>& declaredSizes);

/// Adds the model to the graph of `arguments`, which take the place of its inputs, and returns its
/// outputs, or the values at `cuts`. The names of its parameters and layers start with `prefix`.
std::vector<Value> applyOnnx(std::string_view bytes, const std::filesystem::path& path,
                             const std::vector<Value>& arguments, const std::string& prefix,
                             const std::vector<std::string>& cuts,
                             std::vector<std::string>& externalFiles);

} // namespace nnc

#pragma once

#include "codegen/header.h"
#include "codegen/object.h"
#include "compile/compilation.h"

namespace nnc {

struct ObjectOptions {
  CodeFormat format = CodeFormat::Object;
  /// A safetensors file, in place of any values that the model carries.
  std::optional<std::string> weightsFile;
  /// If false, or if there are none, the runtime loads and packs the weights.
  bool embedsWeights = true;
  /// For the header.
  ValueNames names;
  /// For packing the weights; 0 means the cores that this process may use.
  int threads = 0;
};

struct ObjectFile {
  /// The prefix of its symbols.
  std::string name;
  std::unique_ptr<llvm::MemoryBuffer> code;
  std::string header;
};

/// Takes a graph as loadModel returns it all the way to an object and its header. The graph is
/// consumed, so that its weights need not outlast their packing.
ObjectFile compileToObject(Graph model, const CompileOptions& options, const ObjectOptions& object);

} // namespace nnc

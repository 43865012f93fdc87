#pragma once

#include "graph/interpreter.h"
#include "guarded_buffer.h"

#include <nnc/abi.h>

namespace nnc::test {

class RemoteProgram;

/// One call of generated code, on guarded buffers.
struct Trial {
  const nnc_model& model;
  /// If present it makes the calls, and `model` only describes them.
  const RemoteProgram* remote = nullptr;
  const NamedElements& sources;
  size_t count = 1;

  // Neither of these may change the results.
  /// Zero for no pool at all. The pool runs tasks in a shuffled order.
  int threads = 0;
  GuardedBuffer::Edge guarded = GuardedBuffer::Edge::End;
};

// Each of these gives results under the names that they have in `meaning`, the graph that the code
// was made from.

/// Packs the parameters first.
NamedElements runInference(const Trial& trial, const Graph& meaning);

/// Each parameter has an update, whether or not it is meant to change.
NamedElements runGradients(const Trial& trial, const Graph& meaning);

NamedElements runProbe(const Trial& trial, const Graph& meaning);

/// For the graphs of passes/optimizer.h.
NamedElements runUpdate(const Trial& trial, const Graph& meaning);

} // namespace nnc::test

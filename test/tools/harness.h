#pragma once

#include "graph/interpreter.h"
#include "guarded_buffer.h"
#include "support/error.h"

#include <nnc/abi.h>

namespace nnc::test {

class RemoteProgram;

/// One call of generated code, on guarded buffers.
struct Trial {
  const nnc_model& model;
  /// If present it makes the calls, and `model` only describes them.
  const RemoteProgram* remote = nullptr;
  const NamedElements& sources;
  Sizes sizes;

  // Neither of these may change the results.
  /// Zero for no pool at all. The pool runs tasks in a shuffled order.
  int threads = 0;
  GuardedBuffer::Edge guarded = GuardedBuffer::Edge::End;
};

/// Generated code has returned an error.
class CallError : public UserError {
public:
  CallError(const std::string& function, int status)
      : UserError(fmt::format("{} returned the error {}", function, status)), status(status) {}

  int status;
};

// Each of these gives results under the names that they have in `meaning`, the graph that the code
// was made from.

/// Packs the parameters first.
NamedElements runInference(const Trial& trial, const Graph& meaning);

/// Streams the trial's sequence along `size`, in pieces of these lengths, and joins the outputs.
NamedElements runInPieces(const Trial& trial, const Graph& meaning, const std::string& size,
                          const Dims& pieces);

/// Each parameter has an update, whether or not it is meant to change.
NamedElements runGradients(const Trial& trial, const Graph& meaning);

/// Calls inference with tensors of no bytes, for sizes that must be refused before they are
/// touched.
NamedElements runWithoutTensors(const Trial& trial, const Graph& meaning);

NamedElements runProbe(const Trial& trial, const Graph& meaning);

/// For the graphs of passes/optimizer.h.
NamedElements runUpdate(const Trial& trial, const Graph& meaning);

} // namespace nnc::test

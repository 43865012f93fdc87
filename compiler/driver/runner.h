#pragma once

#include "compile/compilation.h"
#include "driver/command_line.h"
#include "runtime/buffer.h"

#include <nnc/nnc.hpp>

/// What the commands that run a model on files share.
namespace nnc {

inline constexpr Option kInputFiles{"--input", "FILE",
                                    "samples, once for each of the model's inputs", true};

/// Throws UsageError unless the option is given once for each tensor, which is such a `noun`.
void requireOneEach(const Arguments& arguments, const Option& option, std::string_view noun,
                    const std::vector<TensorInfo>& tensors);

/// A model, compiled and given its weights: those of the file, or else its own.
class Runner {
public:
  Runner(const Graph& graph, CompileOptions options, const std::optional<std::string>& weightsFile,
         int threads);

  Session& session() { return session_; }

private:
  JitModel compile(const Graph& graph, CompileOptions options) const;

  Pool pool_;
  JitModel jit_;
  runtime::Buffer packed_;
  Session session_;
};

} // namespace nnc

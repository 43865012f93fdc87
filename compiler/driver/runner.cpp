#include "driver/runner.h"

#include "compile/weights.h"
#include "runtime/executor.h"

#include <fmt/format.h>

namespace nnc {

void requireOneEach(const Arguments& arguments, const Option& option, std::string_view noun,
                    const std::vector<TensorInfo>& tensors) {
  const size_t given = arguments.all(option).size();
  if (given == tensors.size())
    return;
  std::vector<std::string> names;
  names.reserve(tensors.size());
  for (const TensorInfo& tensor : tensors)
    names.push_back(tensor.name);
  failUsage("the model needs one {} for each {} ({}), but got {}", option.flag, noun,
            fmt::join(names, ", "), given);
}

Runner::Runner(const Graph& graph, CompileOptions options,
               const std::optional<std::string>& weightsFile, int threads)
    : pool_(threads), jit_(compile(graph, std::move(options))),
      packed_(runtime::pack(*jit_.descriptor(),
                            loadParameters(*jit_.descriptor(), weightsFile).block.floats(),
                            pool_.get())),
      session_(*jit_.descriptor(), packed_.data(), pool_.get()) {}

JitModel Runner::compile(const Graph& graph, CompileOptions options) const {
  options.threads = pool_.get()->threads;
  return compileToJit(graph, options);
}

} // namespace nnc

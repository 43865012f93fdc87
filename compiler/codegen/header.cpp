#include "codegen/header.h"

#include "codegen/c_names.h"

#include <fmt/core.h>
#include <llvm/ADT/StringRef.h>
#include <nnc/abi.h>

#include <set>

namespace nnc {
namespace {

constexpr std::string_view kAbiHeader =
#include "abi_text.inc"
    ;

constexpr std::string_view kTemplate =
    R"({mark} for {triple}, CPU {cpu}. Compiling the model again overwrites this file. */
#ifndef {NAME}_GENERATED_BY_NNC
#define {NAME}_GENERATED_BY_NNC

{abi}
#if NNC_ABI_VERSION != {abiVersion}
#error "the model {name} was compiled by another version of nnc than the headers before it"
#endif

/* Floats in one sample. */
{sizes}{names}
#ifdef __cplusplus
extern "C" {{
#endif

{weights}

/* Names, shapes and entry points, for the runtime in <nnc/nnc.h>.{training} */
extern const struct nnc_model {descriptor};
{functions}
#ifdef __cplusplus
}}
#endif

#endif
)";

constexpr std::string_view kGpuTemplate = R"(
/* It runs on an NVIDIA GPU, through the runtime's sessions and trainers. */
)";

constexpr std::string_view kCpuTemplate = R"(
/* Enough for any count when pool is NULL. */
#define {NAME}_WORKSPACE_BYTES {workspace}

/* The workspace that a call needs with a pool of this many threads. */
size_t {workspaceFunction}(int threads);

/* Computes `count` samples, {batch} at a time. Each tensor holds them one after another, dense and
   in PyTorch's layout; none may overlap another. Calls that run at the same time may share the
   weights, and each needs a workspace, which may hold anything. `pool` may be NULL.
   Returns NNC_OK, NNC_ERROR_WORKSPACE, NNC_ERROR_WEIGHTS or NNC_ERROR_CPU. */
int {infer}(const void* weights, size_t count,
{tensors}    void* workspace, size_t workspace_bytes, const struct nnc_pool* pool);
)";

struct Role {
  std::string_view noun;
  std::string_view type;
  std::string_view namesSuffix;
};

constexpr Role kInput{"input", "const float*", "COLUMNS"};
constexpr Role kOutput{"output", "float*", "CLASSES"};

std::string defineNames(const std::string& macro, const std::vector<std::string>& names) {
  std::string text =
      fmt::format("\n/* Initialises an array of names, in order. */\n#define {} {{ \\\n", macro);
  for (const std::string& name : names)
    text += fmt::format("    {}, \\\n", toStringLiteral(name));
  return text + "  }\n";
}

/// The lines that a model's inputs and outputs contribute.
class TensorLines {
public:
  explicit TensorLines(std::string macroPrefix) : macroPrefix_(std::move(macroPrefix)) {}

  void add(const TensorInfo& tensor, const Role& role, const ValueNames::ByTensor& valueNames) {
    const std::string name = claim(llvm::StringRef(toIdentifier(tensor.name, role.noun)).lower());
    const std::string macro = macroPrefix_ + "_" + llvm::StringRef(name).upper();
    sizes_ += fmt::format("#define {}_SIZE {} /* {} {}: {} */\n", macro, tensor.sampleSize(),
                          role.noun, toStringLiteral(tensor.name), toString(tensor.shape));
    parameters_ += fmt::format("    {} {}{},\n", role.type, name, isTaken(name) ? "_" : "");
    if (const auto found = valueNames.find(tensor.name); found != valueNames.end())
      names_ += defineNames(fmt::format("{}_{}", macro, role.namesSuffix), found->second);
  }

  const std::string& names() const { return names_; }
  const std::string& sizes() const { return sizes_; }
  const std::string& parameters() const { return parameters_; }

private:
  static bool isTaken(const std::string& name) {
    return isReservedWord(name) || name == "weights" || name == "count" || name == "workspace" ||
           name == "workspace_bytes" || name == "pool";
  }

  std::string claim(const std::string& wanted) {
    std::string name = wanted;
    for (int number = 2; !claimed_.insert(name).second; ++number)
      name = fmt::format("{}_{}", wanted, number);
    return name;
  }

  std::string macroPrefix_;
  std::set<std::string> claimed_;
  std::string sizes_;
  std::string names_;
  std::string parameters_;
};

std::string namesOf(const std::vector<Cpu>& cpus) {
  std::string names;
  for (const Cpu& cpu : cpus)
    names += (names.empty() ? "" : " or ") + cpu.name;
  return names;
}

std::string declareWeights(const ModelPlan& plan) {
  if (plan.weights.empty())
    return "/* No weights are embedded: the runtime loads and packs them. */";
  return fmt::format("/* Packed for this code, and opaque. */\nextern const unsigned char {}[];",
                     plan.weightsSymbol());
}

} // namespace

std::string generateHeader(const ModelPlan& plan, const Machine& machine, const ValueNames& names) {
  const std::string prefix = llvm::StringRef(plan.name).upper();
  TensorLines tensors(prefix);
  for (const TensorInfo& input : plan.signature.inputs)
    tensors.add(input, kInput, names.columns);
  for (const TensorInfo& output : plan.signature.outputs)
    tensors.add(output, kOutput, names.classes);

  using fmt::arg;
  const std::string functions = fmt::format(
      fmt::runtime(plan.usesGpu() ? kGpuTemplate : kCpuTemplate), arg("NAME", prefix),
      arg("workspace", plan.infer->fixedBytes() + plan.infer->scratchBytes()),
      arg("workspaceFunction", plan.workspaceSymbol()), arg("batch", plan.infer->batch()),
      arg("infer", plan.inferSymbol()), arg("tensors", tensors.parameters()));
  return fmt::format(fmt::runtime(kTemplate), arg("mark", kHeaderMark),
                     arg("triple", toStringLiteral(machine.triple)),
                     arg("cpu", namesOf(machine.cpus)), arg("name", plan.name), arg("NAME", prefix),
                     arg("abi", kAbiHeader), arg("abiVersion", NNC_ABI_VERSION),
                     arg("sizes", tensors.sizes()), arg("names", tensors.names()),
                     arg("weights", declareWeights(plan)),
                     arg("training", plan.training ? " It can be trained." : ""),
                     arg("descriptor", plan.descriptorSymbol()), arg("functions", functions));
}

} // namespace nnc

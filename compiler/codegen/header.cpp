#include "codegen/header.h"

#include "codegen/c_names.h"

#include <fmt/format.h>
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

{includes}{abi}
#if NNC_ABI_VERSION != {abiVersion}
#error "the model {name} was compiled by another version of nnc than the headers before it"
#endif

/* One sample of each tensor: its number of elements, and its extent along each axis. */
{dimensions}{names}{sizes}{state}
#ifdef __cplusplus
extern "C" {{
#endif

{weights}

/* Names, shapes and entry points, for the runtime in <nnc/nnc.h>.{training} */
extern const struct nnc_model {descriptor};
{shapeFunction}{functions}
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

/* Computes {counts}.
   Each tensor is dense and in PyTorch's layout, and overlaps no other. Calls that run at the same
   time may share the weights, and each needs a workspace, which may hold anything. `pool` may be
   NULL. Returns NNC_OK, or one of the errors above. */
int {infer}(const void* weights, {state}size_t count,
{parameters}    void* workspace, size_t workspace_bytes, const struct nnc_pool* pool);
)";

constexpr std::string_view kSizesTemplate = R"(
/* Each call chooses these sizes, from 1 to their largest values, which the macros above assume. */
{bounds}
struct {name}_sizes {{
{fields}}};
)";

constexpr std::string_view kStateTemplate = R"(
/* Each sample of a call continues a stream, which has this much state. The caller keeps the states
   of all streams one after another, aligned for float. All zeros is the start of a stream. */
#define {NAME}_STATE_BYTES {bytes}
)";

constexpr std::string_view kStreamTemplate = R"(
/* Each call takes the next piece along the size {size}, which is a multiple of STEP. Joined,
   the outputs are DELAY zeros and then those for the whole sequence. */
#define {NAME}_STEP {step}
#define {NAME}_DELAY {delay}
)";

constexpr std::string_view kShapeTemplate = R"(
/* Writes the shape that each output has in such a call, unless its array is NULL.
   Returns NNC_OK, or NNC_ERROR_SIZE as that call would. */
int {function}(size_t count, const struct {name}_sizes* sizes{parameters});
)";

struct Role {
  std::string_view noun;
  std::string_view qualifier;
  std::string_view namesSuffix;
};

constexpr Role kInput{"input", "const ", "COLUMNS"};
constexpr Role kOutput{"output", "", "CLASSES"};

/// C has no standard type for floats of 16 bits, so those are passed as their bits.
std::string cTypeOf(DType dtype) {
  const DTypeInfo& type = infoOf(dtype);
  if (dtype == DType::Bool)
    return "bool";
  if (isFloat(dtype) && type.bytes >= 4)
    return dtype == DType::F32 ? "float" : "double";
  return fmt::format("{}int{}_t", type.kind == DTypeInfo::Kind::Signed ? "" : "u", 8 * type.bytes);
}

std::string upper(const std::string& name) {
  return llvm::StringRef(name).upper();
}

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
  TensorLines(const ModelPlan& plan, const ValueNames& valueNames)
      : plan_(plan), sizeNames_(sizeNamesInC(plan.signature.bounds)) {
    for (const TensorInfo& input : plan.signature.inputs)
      add(input, kInput, valueNames.columns);
    for (const TensorInfo& output : plan.signature.outputs)
      add(output, kOutput, valueNames.classes);
  }

  std::string dimensions;
  std::string names;
  std::string parameters;
  std::string shapeParameters;

private:
  void add(const TensorInfo& tensor, const Role& role, const ValueNames::ByTensor& valueNames) {
    const std::string name =
        claimed_.claim(llvm::StringRef(toIdentifier(tensor.name, role.noun)).lower());
    const std::string macro = upper(plan_.name + "_" + name);
    const Dims dims = dimsAtBounds(tensor.sampleShape(), plan_.signature.bounds);
    dimensions += fmt::format("#define {}_SIZE {} /* {} {}: {} */\n", macro, elementCount(dims),
                              role.noun, toStringLiteral(tensor.name), describe(tensor));
    dimensions += fmt::format("#define {}_RANK {}\n", macro, dims.size());
    for (size_t axis = 0; axis < dims.size(); ++axis)
      dimensions += fmt::format("#define {}_DIM{} {}\n", macro, axis, dims[axis]);
    if (const auto found = valueNames.find(tensor.name); found != valueNames.end())
      names += defineNames(fmt::format("{}_{}", macro, role.namesSuffix), found->second);

    const std::string parameter = isTaken(name) ? name + "_" : name;
    parameters += fmt::format("    {}{}* {},\n", role.qualifier, cTypeOf(tensor.dtype), parameter);
    if (&role == &kOutput)
      shapeParameters +=
          fmt::format(",\n    int64_t* {} /* [{}] */", parameter, tensor.wholeShape().size());
  }

  std::string describe(const TensorInfo& tensor) const {
    const auto inC = [&](const std::string& size) {
      return size == kBatchName ? size : sizeNames_.at(size);
    };
    std::vector<std::string> extents;
    for (const Extent& extent : tensor.shape)
      extents.push_back(toString(extent, inC));
    return fmt::format("{}[{}]{}", tensor.dtype == DType::F32 ? "" : nameOf(tensor.dtype),
                       fmt::join(extents, ", "), tensor.batchAxis() ? "" : ", once for the call");
  }

  static bool isTaken(const std::string& name) {
    static const std::set<std::string> kOwn = {"weights",   "state",           "count", "sizes",
                                               "workspace", "workspace_bytes", "pool"};
    return isReservedWord(name) || kOwn.contains(name);
  }

  const ModelPlan& plan_;
  std::map<std::string, std::string> sizeNames_;
  DistinctNames claimed_;
};

std::string declareSizes(const ModelPlan& plan) {
  const Sizes& bounds = plan.signature.bounds;
  const std::map<std::string, std::string> names = sizeNamesInC(bounds);
  std::string macros;
  std::string fields;
  for (const auto& [name, bound] : bounds.others) {
    macros += fmt::format("#define {}_MAX {} /* {} */\n", upper(plan.name + "_" + names.at(name)),
                          bound, toStringLiteral(name));
    fields += fmt::format("  size_t {};\n", names.at(name));
  }
  return fmt::format(fmt::runtime(kSizesTemplate), fmt::arg("bounds", macros),
                     fmt::arg("name", plan.name), fmt::arg("fields", fields));
}

std::string declareState(const ModelPlan& plan) {
  using fmt::arg;
  const Signature& signature = plan.signature;
  if (signature.states.empty())
    return {};
  std::string text = fmt::format(fmt::runtime(kStateTemplate), arg("NAME", upper(plan.name)),
                                 arg("bytes", signature.stateBytes));
  if (const std::optional<Streaming>& streaming = signature.streaming)
    text += fmt::format(fmt::runtime(kStreamTemplate), arg("NAME", upper(plan.name)),
                        arg("size", sizeNamesInC(signature.bounds).at(streaming->size)),
                        arg("step", streaming->step), arg("delay", streaming->delay));
  return text;
}

std::string declareInfer(const ModelPlan& plan, const TensorLines& tensors) {
  const int64_t batch = plan.infer->batch();
  const std::string counts = plan.signature.needsOneRun
                                 ? fmt::format("1 to {} samples, all at once", batch)
                                 : fmt::format("any count of samples, {} at a time", batch);
  const std::string sizes = plan.signature.bounds.others.empty()
                                ? ""
                                : fmt::format("    const struct {}_sizes* sizes,\n", plan.name);
  using fmt::arg;
  return fmt::format(fmt::runtime(kCpuTemplate), arg("NAME", upper(plan.name)),
                     arg("workspace", plan.infer->fixedBytes() + plan.infer->scratchBytes()),
                     arg("workspaceFunction", plan.workspaceSymbol()), arg("counts", counts),
                     arg("infer", plan.inferSymbol()),
                     arg("state", plan.signature.states.empty() ? "" : "void* state, "),
                     arg("parameters", sizes + tensors.parameters));
}

bool usesBool(const Signature& signature) {
  return std::ranges::count(signature.tensors(), DType::Bool, &TensorInfo::dtype) > 0;
}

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
  using fmt::arg;
  const TensorLines tensors(plan, names);
  const bool hasSizes = !plan.signature.bounds.others.empty();
  const std::string shapeFunction =
      fmt::format(fmt::runtime(kShapeTemplate), arg("function", plan.shapesSymbol()),
                  arg("name", plan.name), arg("parameters", tensors.shapeParameters));
  return fmt::format(
      fmt::runtime(kTemplate), arg("state", declareState(plan)), arg("mark", kHeaderMark),
      arg("triple", toStringLiteral(machine.triple)), arg("cpu", namesOf(machine.cpus)),
      arg("name", plan.name), arg("NAME", upper(plan.name)),
      arg("includes", usesBool(plan.signature) ? "#include <stdbool.h>\n\n" : ""),
      arg("abi", kAbiHeader), arg("abiVersion", NNC_ABI_VERSION),
      arg("dimensions", tensors.dimensions), arg("names", tensors.names),
      arg("sizes", hasSizes ? declareSizes(plan) : ""), arg("weights", declareWeights(plan)),
      arg("training", plan.training ? " It can be trained." : ""),
      arg("descriptor", plan.descriptorSymbol()),
      arg("shapeFunction", hasSizes ? shapeFunction : ""),
      arg("functions", plan.usesGpu() ? std::string(kGpuTemplate) : declareInfer(plan, tensors)));
}

} // namespace nnc

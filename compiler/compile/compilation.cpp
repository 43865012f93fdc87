#include "compile/compilation.h"

#include "codegen/c_names.h"
#include "codegen/object.h"
#include "compile/bounds.h"
#include "compile/signature.h"
#include "frontend/interface.h"
#include "frontend/layers/dropout.h"
#include "graph/access.h"
#include "graph/build.h"
#include "graph/lookup.h"
#include "graph/printer.h"
#include "graph/rewrite.h"
#include "loops/lower.h"
#include "passes/differentiate.h"
#include "passes/optimizer.h"
#include "passes/pool_first.h"
#include "passes/specialize.h"
#include "passes/split_packing.h"
#include "passes/step_guard.h"
#include "passes/winograd.h"
#include "support/arithmetic.h"
#include "support/error.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/xxhash.h>
#include <nnc/abi.h>

#include <algorithm>
#include <limits>
#include <sstream>

namespace nnc {
namespace {

using loops::Address;
using loops::Bindings;
using loops::Program;

Address argument(size_t number, int64_t offset = 0) {
  return {Address::Space::Argument, number, offset};
}

/// Where a parameter, or its gradient, lies in the block that is argument `number`.
Address inBlock(size_t number, const ParameterInfo& info) {
  return argument(number, info.offset * bytesOf(DType::F32));
}

/// Makes `sources` and then `results` the arguments from `first` on, followed by the states and
/// any fault. The routine has no programs yet.
Routine bindTensors(Bindings& bindings, const Graph& graph, size_t first,
                    const std::vector<TensorInfo>& sources, const std::vector<TensorInfo>& results,
                    const std::vector<StateInfo>& states = {}) {
  Routine routine{.tensors = joined(sources, results), .firstTensor = first, .states = states};
  for (const TensorInfo& tensor : sources)
    bindings.sources[tensor.name] = argument(first++);
  for (const TensorInfo& tensor : results)
    bindings.results[tensor.name] = argument(first++);
  for (const StateInfo& state : states) {
    bindings.sources[state.input.name] = argument(first++);
    bindings.results[state.output.name] = argument(first++);
  }
  for (const Result& fault : graph.resultsOf(Result::Role::Fault)) {
    bindings.results[fault.name] = argument(first);
    routine.checksIndices = true;
  }
  return routine;
}

/// A GPU decides by itself whether to apply a step, and does not if the loss is NaN.
void rejectOnFault(Graph& step) {
  Value& loss = std::ranges::find(step.results, kMeanLossName, &Result::name)->value;
  for (const Result& fault : step.resultsOf(Result::Role::Fault))
    loss = select(fault.value, std::numeric_limits<double>::quiet_NaN(), loss);
}

bool hasQuantizedWeights(const Graph& model) {
  return std::ranges::any_of(model.nodesOf(Op::Constant), [](Value node) {
    return isInteger(node->dtype) && bytesOf(node->dtype) == 1;
  });
}

/// Only then can the runtime copy a run's samples to a GPU in one piece.
bool hasSamplesInOnePiece(const TensorInfo& tensor) {
  return tensor.batchAxis().value_or(0) == 0;
}

/// Where the parameter ends that has this byte of the block, in floats.
int64_t endOfParameterAt(int64_t byte, const Signature& signature) {
  const auto next = std::ranges::upper_bound(signature.parameters, byte / bytesOf(DType::F32), {},
                                             &ParameterInfo::offset);
  return next == signature.parameters.end() ? signature.parametersSize : next->offset;
}

/// Notes the calls after which more of the gradients, the argument `number`, is left alone. Reads
/// count too: the listener may change what it is handed.
void markMilestones(Program& program, size_t number, const Signature& signature) {
  int64_t neededLater = 0;
  for (loops::Call& call : llvm::reverse(program.calls)) {
    int64_t needed = neededLater;
    for (const Address& address : call.buffers)
      if (address.space == Address::Space::Argument && address.number == number)
        needed = std::max(needed, endOfParameterAt(address.offset, signature));
    if (needed > neededLater)
      call.milestone = std::exchange(neededLater, needed);
  }
}

/// Identifies what the packed weights hold: it changes with the arithmetic and the layouts, and not
/// with the model's name, its line numbers or its parameters' values.
uint64_t fingerprintOf(const Graph& pack) {
  Graph essence = rewrite(pack, [](Rewriter& rewriter, Value old) {
    Operation operation = *old;
    operation.parameter = {};
    if (old->op == Op::Constant && !old->splat()) { // Quantised weights are too many to print.
      const std::span<const std::byte> bytes = old->values->bytes();
      operation.op = Op::Param;
      operation.name = fmt::format(
          "constant.{}", llvm::xxh3_64bits(llvm::ArrayRef(
                             reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size())));
    }
    rewriter.graph().origin = {};
    return rewriter.graph().add(std::move(operation), rewriter.operandsOf(old));
  });
  essence.name = fmt::format("abi{}", NNC_ABI_VERSION);
  essence.sizes.batch = 1;
  std::ostringstream text;
  print(text, essence);
  return llvm::xxh3_64bits(text.view());
}

/// Code for AMX needs a second version beside it, which only products of narrow types repay.
bool mayUseAmx(const Graph& model, const CompileOptions& options) {
  const auto isQuantized = [](Value node) {
    return node->op == Op::RoundWithin || (node->op == Op::Contract && node->dtype == DType::I32);
  };
  return options.scheduleFor.empty() && !options.gpu && !options.train &&
         (options.precision == Precision::BF16 || std::ranges::any_of(model.nodes(), isQuantized));
}

std::vector<Target> targetsOf(const Graph& model, const CompileOptions& options) {
  const Machine machine = mayUseAmx(model, options) ? options.machine.withFallbacksForAmx()
                                                    : options.machine.withoutAmx();
  std::vector<Target> targets = options.scheduleFor;
  for (const Cpu& cpu :
       llvm::drop_begin(machine.cpus, std::min(targets.size(), machine.cpus.size())))
    targets.push_back(cpu.target);
  for (Target& target : targets) {
    target.mostThreads = options.threads ? *options.threads : target.mostThreads;
    target.maySkipZeros = !options.hasState();
    if (options.optimization == Optimization::None)
      target.mostGroupMembers = 1;
  }
  return targets;
}

/// The middle one, with only such instructions as all have, each in its slowest form.
Target commonTargetOf(const std::vector<Target>& targets) {
  Target common = targets[(targets.size() - 1) / 2];
  common.tileDots = targets.front().tileDots; // They ask nothing of the others.
  for (const Target& target : targets) {
    std::erase_if(common.dots, [&](const MatrixInstruction& dot) {
      return !target.dotFor(dot.left, dot.right);
    });
    for (MatrixInstruction& dot : common.dots)
      dot = std::min(dot, *target.dotFor(dot.left, dot.right),
                     [](const auto& a, const auto& b) { return a.speedup < b.speedup; });
  }
  return common;
}

/// Cuts out of a model the graph for each entry point, and lowers it for the arguments that
/// nnc/abi.h gives that entry point.
class Planner {
public:
  Planner(const Graph& model, const CompileOptions& options)
      : options_(options), mayUseAmx_(mayUseAmx(model, options)),
        targets_(targetsOf(model, options)), signature_(signatureOf(model, options.frozen)),
        model_(livePart(model)) {
    ensure(!(options.train && options.evaluation), "a model either trains or evaluates");
    requireBounds(model_);
    if (usesGpu() && !std::ranges::all_of(signature_.tensors(), hasSamplesInOnePiece))
      signature_.needsOneRun = true;
    const bool repeats = std::ranges::any_of(signature_.tensors(), &TensorInfo::isRepeated);
    if (options.hasState())
      takeState();
    model_.sizes.batch = signature_.bounds.batch = repeats ? 1 : options.batch;
    checkBounds(model_);
  }

  Graph inferenceGraph() const {
    return optimize(withFault(options_.evaluation ? forEvaluation(model_) : forInference(model_)),
                    inferenceContext(), options_.observe);
  }

  PackedGraphs packedGraphs() const {
    return splitPacking(lowerable(inferenceGraph(), inferenceContext()));
  }

  /// For the best of the targets.
  Graph optimizedGradientGraph() const {
    return optimize(gradientGraph(), unpackedContext(targets_.front(), usesGpu()),
                    options_.observe);
  }

  ModelPlan plan() const {
    checkInterface(model_, options_.train);
    ModelPlan plan;
    plan.name = !options_.name.empty()      ? options_.name
                : isIdentifier(model_.name) ? model_.name
                                            : toIdentifier(model_.name, "model");
    plan.signature = signature_;
    plan.mayUseAmx = mayUseAmx_;
    plan.device = options_.device.value_or(0);
    planInference(plan);
    if (options_.train)
      plan.training = planTraining();
    return plan;
  }

private:
  bool usesGpu() const { return options_.gpu.has_value(); }

  void takeState() {
    if (usesGpu() || options_.train || options_.evaluation)
      fail("{} is for inference on a CPU", options_.stream.empty() ? "--state" : "--stream");
    std::vector<StateLink> links = options_.states;
    if (!options_.stream.empty())
      links = joined(links, makeStreaming(model_, signature_, options_.stream));
    separateState(signature_, links);
    model_ = withStateByStream(model_, signature_.states);
  }

  std::vector<Pass> pipeline(bool onGpu) const {
    std::vector<Pass> passes = defaultPipeline(options_.optimization, onGpu);
    // Winograd's check falls back to direct sums, which takes longer.
    if (options_.hasState())
      std::erase_if(passes, [](const Pass& pass) { return pass.run == useWinograd; });
    return passes;
  }

  /// All targets read the same packed weights, so they share a graph.
  PassContext inferenceContext() const {
    return {.target = usesGpu() ? Target::gpu() : commonTargetOf(targets_),
            .optimization = options_.optimization,
            .servesSeveralTargets = targets_.size() > 1,
            .isForGpu = usesGpu(),
            .precision = options_.precision};
  }

  PassContext unpackedContext(const Target& target, bool onGpu) const {
    return {.target = onGpu ? Target::gpu() : target,
            .optimization = options_.optimization,
            .packsAhead = false,
            .isForGpu = onGpu,
            .precision = options_.precision};
  }

  Graph gradientGraph() const {
    const Graph frozen = withFrozen(model_, {options_.frozen.begin(), options_.frozen.end()});
    Graph forward = forTraining(frozen);
    // Done before differentiation, this also shrinks what the backward pass has to keep and read.
    if (!options_.passes && options_.optimization != Optimization::None)
      forward = poolFirst(forward, unpackedContext(targets_.front(), usesGpu()));
    Graph step = withFault(differentiate(forward));
    if (signature_.trainableSize == 0)
      fail("the model has no parameters to train{}",
           hasQuantizedWeights(model_) ? ": it is quantised, so train the float model instead"
                                       : "");
    if (usesGpu())
      rejectOnFault(step);
    return step;
  }

  Graph optimize(Graph graph, const PassContext& context, const PassObserver& observe = {}) const {
    return runPasses(std::move(graph), options_.passes.value_or(pipeline(context.isForGpu)),
                     context, observe);
  }

  /// Does what a list of passes from the user may have left undone.
  Graph lowerable(Graph optimized, PassContext context) const {
    if (!options_.passes)
      return optimized;
    context.optimization = Optimization::None;
    return runPasses(std::move(optimized), defaultPipeline(Optimization::None), context);
  }

  std::vector<Program> lowerForEach(const Graph& graph, const Bindings& bindings,
                                    bool onGpu) const {
    if (onGpu)
      return {loops::lower(graph, bindings, *options_.gpu)};
    std::vector<Program> versions;
    versions.reserve(targets_.size());
    for (const Target& target : targets_)
      versions.push_back(loops::lower(graph, bindings, target));
    return versions;
  }

  /// Without packed weights, each target can have a graph of its own.
  std::vector<Program> optimizeAndLowerForEach(const Graph& graph, const Bindings& bindings,
                                               bool onGpu, const PassObserver& observe = {}) const {
    const auto optimizedFor = [&](const Target& target) {
      const PassContext context = unpackedContext(target, onGpu);
      return lowerable(optimize(pruned(graph), context, observe), context);
    };
    if (onGpu)
      return lowerForEach(optimizedFor(targets_.front()), bindings, onGpu);
    std::vector<Program> versions;
    versions.reserve(targets_.size());
    for (const Target& target : targets_)
      versions.push_back(loops::lower(optimizedFor(target), bindings, target));
    return versions;
  }

  /// With the block of parameters as the first argument.
  Bindings parameterBindings() const {
    Bindings bindings;
    for (const ParameterInfo& info : signature_.parameters)
      bindings.sources[info.tensor.name] = inBlock(0, info);
    return bindings;
  }

  void planInference(ModelPlan& plan) const {
    const PackedGraphs halves = packedGraphs();
    Signature& signature = plan.signature;
    if (options_.evaluation) {
      signature.inputs = signature.inputsAndLabels();
      signature.outputs.push_back({kSampleLossName, {kBatch}});
    }

    Bindings packing = parameterBindings();
    Bindings computing;
    for (const Result& packed : halves.pack.results) {
      packing.results[packed.name] = argument(1, plan.packedBytes);
      computing.sources[packed.name] = argument(0, plan.packedBytes);
      plan.packedBytes += roundUp(bufferBytes(packed.value), loops::kAlignment);
    }

    plan.fingerprint = fingerprintOf(halves.pack);
    plan.pack.emplace();
    for (Target target : targets_) {
      target.mostThreads = 1; // Packing runs once, and would not repay a second schedule.
      plan.pack->versions.push_back(loops::lower(halves.pack, packing, target));
    }
    plan.infer = bindTensors(computing, halves.compute, 1, signature.inputs, signature.outputs,
                             signature.states);
    plan.infer->versions = lowerForEach(halves.compute, computing, usesGpu());
  }

  TrainingPlan planTraining() const {
    const int64_t size = signature_.trainableSize;
    TrainingPlan training{lowerGradients(), lowerUpdate(gradientNormGraph(size)),
                          lowerUpdate(sgdGraph(size)), lowerUpdate(adamGraph(size))};
    if (const std::vector<TensorInfo> probes = probesInOrder(); !probes.empty())
      training.probe = lowerProbe(probes);
    if (usesGpu()) {
      training.saveStatistics = lowerUpdate(saveStatisticsGraph(signature_.statisticsSize));
      training.guard = lowerUpdate(guardGraph(signature_.statisticsSize));
    }
    return training;
  }

  Routine lowerGradients() const {
    Bindings bindings = parameterBindings();
    for (const ParameterInfo& info : signature_.parameters) {
      bindings.results[updateName(info.tensor.name)] = inBlock(0, info);
      if (info.parameter.role == Parameter::Role::Trainable)
        bindings.results[gradientName(info.tensor.name)] = inBlock(1, info);
    }
    bindings.results[kMeanLossName] = argument(2);
    bindings.sources[std::string(kRandomKey)] = argument(3);
    bindings.sources[std::string(kFirstSample)] = argument(3, bytesOf(DType::I32));
    const Graph step = gradientGraph();
    Routine routine = bindTensors(bindings, step, 5, signature_.inputsAndLabels(), {});
    routine.versions = optimizeAndLowerForEach(step, bindings, usesGpu(), options_.observe);
    for (Program& program : routine.versions) {
      program.listener = 4;
      markMilestones(program, 1, signature_);
    }
    return routine;
  }

  Routine lowerProbe(const std::vector<TensorInfo>& probes) const {
    for (const TensorInfo& input : signature_.inputs)
      if (!input.hasSamplesFirst())
        fail("measuring '{}' on data needs the batch first, but '{}' is {}", probes.front().name,
             input.name, toString(input.shape));
    const Graph graph = withFault(forProbing(model_));
    Bindings bindings = parameterBindings();
    Routine routine = bindTensors(bindings, graph, 1, signature_.inputsAndLabels(), probes);
    routine.versions = optimizeAndLowerForEach(graph, bindings, false);
    return routine;
  }

  /// The arguments are the inputs, then the results that do not replace an input.
  Routine lowerUpdate(const Graph& graph) const {
    Bindings bindings;
    size_t number = 0;
    for (const Value input : graph.nodesOf(Op::Input))
      bindings.sources[input->name] = argument(
          number++,
          input->name == kStatisticsName ? signature_.statisticsOffset * bytesOf(DType::F32) : 0);
    for (const Result& result : graph.results)
      bindings.results[result.name] = bindings.sources.contains(result.name)
                                          ? bindings.sources[result.name]
                                          : argument(number++);
    return {.versions = optimizeAndLowerForEach(graph, bindings, usesGpu()), .firstTensor = number};
  }

  std::vector<TensorInfo> probesInOrder() const {
    const std::vector<Result> probes = model_.resultsOf(Result::Role::Probe);
    std::vector<TensorInfo> ordered;
    for (const ParameterInfo& info : signature_.parameters)
      if (const auto probe = std::ranges::find(probes, info.tensor.name, &Result::name);
          probe != probes.end())
        ordered.push_back(TensorInfo::of(probe->name, probe->value));
    return ordered;
  }

  const CompileOptions& options_;
  bool mayUseAmx_;
  std::vector<Target> targets_;
  Signature signature_;
  Graph model_;
};

} // namespace

Graph optimizedGraph(const Graph& model, const CompileOptions& options) {
  const Planner planner(model, options);
  return options.train ? planner.optimizedGradientGraph() : planner.inferenceGraph();
}

Graph fusedGraph(const Graph& model, const CompileOptions& options) {
  return Planner(model, options).packedGraphs().compute;
}

ModelPlan planModel(const Graph& model, const CompileOptions& options) {
  return Planner(model, options).plan();
}

JitModel loadIntoJit(ModelPlan plan, const Machine& machine, bool poolSeesEveryCall) {
  const std::string symbol = plan.descriptorSymbol();
  JitModel::Values values;
  for (ParameterInfo& info : plan.signature.parameters)
    values.push_back(std::move(info.parameter.values));
  return {generateCode(std::move(plan), machine, {CodeFormat::Object, poolSeesEveryCall}), symbol,
          std::move(values)};
}

JitModel compileToJit(const Graph& model, const CompileOptions& options) {
  return loadIntoJit(planModel(model, options), options.machine);
}

} // namespace nnc

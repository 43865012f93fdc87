#pragma once

#include "codegen/jit.h"
#include "codegen/machine.h"
#include "codegen/model_plan.h"
#include "compile/state.h"
#include "passes/pipeline.h"
#include "target/gpu/gpu.h"

namespace nnc {

struct CompileOptions {
  /// The prefix of exported symbols; empty means the graph's name.
  std::string name;
  int64_t batch = 1;
  Optimization optimization = Optimization::Speed;
  Machine machine = Machine::host();
  /// Replaces the descriptions of the machine's CPUs in the cost model, but not their instructions.
  std::vector<Target> scheduleFor;
  /// If the pool is known, no time is spent on schedules for larger ones.
  std::optional<int> threads;
  /// If present, the machine only packs weights and measures parameters, and this runs the rest.
  std::optional<Gpu> gpu;
  /// For the CPU. TF32 is as F32 there.
  Precision precision = Precision::F32;
  /// The GPU's number, if one was named.
  std::optional<int> device;

  std::vector<StateLink> states;
  /// The size along which each call takes the next piece of a sequence, if not empty.
  std::string stream;
  /// If so, the time of a call does not depend on its data. Only for inference on a CPU.
  bool hasState() const { return !states.empty() || !stream.empty(); }

  /// Adds the descriptor's `training`.
  bool train = false;
  /// Names of parameters that training leaves as they are. The parameter block is laid out the same
  /// for all compilations of one graph with the same `frozen`.
  std::vector<std::string> frozen;
  /// Makes `infer` evaluate: the labels follow the inputs, and each sample's loss is a last output.
  /// Not together with `train`.
  bool evaluation = false;

  /// Run in place of the default pipeline, and followed by that of -O0.
  std::optional<std::vector<Pass>> passes;
  PassObserver observe;
};

/// The graph of inference, or with `train` that of the gradients, after the default pipeline or
/// after just `options.passes`.
Graph optimizedGraph(const Graph& model, const CompileOptions& options);

/// The graph that inference is lowered from, with packing split off.
Graph fusedGraph(const Graph& model, const CompileOptions& options);

/// Takes a graph as loadModel returns it through passes and lowering. The plan does not refer to
/// the graph.
ModelPlan planModel(const Graph& model, const CompileOptions& options);

/// Generates the plan's object and loads it into this process, which must be a `machine`.
JitModel loadIntoJit(ModelPlan plan, const Machine& machine, bool poolSeesEveryCall = false);

/// Compiles the model and loads its object into this process. Weights are not embedded.
JitModel compileToJit(const Graph& model, const CompileOptions& options);

} // namespace nnc

#include "passes/pipeline.h"

#include "graph/access.h"
#include "graph/factor_axes.h"
#include "graph/sizes.h"
#include "graph/verifier.h"
#include "passes/assign_layouts.h"
#include "passes/fold_requantization.h"
#include "passes/fold_scales.h"
#include "passes/fold_views.h"
#include "passes/fuse.h"
#include "passes/gpu_layouts.h"
#include "passes/group_terms.h"
#include "passes/hoist_from_scans.h"
#include "passes/integer_operands.h"
#include "passes/integer_products.h"
#include "passes/invert_scatters.h"
#include "passes/isolate.h"
#include "passes/narrow.h"
#include "passes/pack_operands.h"
#include "passes/pool_first.h"
#include "passes/prepare_bodies.h"
#include "passes/round_operands.h"
#include "passes/simplify.h"
#include "passes/split_sums.h"
#include "passes/widen_halves.h"
#include "passes/winograd.h"

#include <array>

namespace nnc {
namespace {

/// With the bounds set, some minimums of extents are decided too.
Graph plainAxes(const Graph& graph, const PassContext& /*context*/) {
  return factorAxes(substituteSizes(graph, {}));
}

constexpr Pass kHoist{"hoist-from-scans", "compute before a loop what needs no state",
                      hoistFromScans};
constexpr Pass kFactorAxes{"factor-axes", "keep sizes in axes of their own, batch first",
                           plainAxes};
constexpr Pass kWidenHalves{"widen-halves", "compute 16-bit floats in float32", widenHalves};
constexpr Pass kInvertScatters{"invert-scatters", "turn fixed scatters into gathers",
                               invertScatters};
constexpr Pass kSimplify{"simplify", "fold constants, merge equal nodes, drop dead ones", simplify};
constexpr Pass kNarrow{"narrow", "compute only the parts that are sliced out later", narrow};
constexpr Pass kFoldViews{"fold-views", "move views and reshapes into index maps", foldViews};
constexpr Pass kFoldScales{"fold-scales", "fold batch norm into the weights before it", foldScales};
constexpr Pass kPoolFirst{"pool-first", "pool before bias, ReLU and pointwise products", poolFirst};
constexpr Pass kIntegerProducts{"integer-products", "take scales out of quantised products",
                                useIntegerProducts};
constexpr Pass kRequantization{"fold-requantization", "shorten the arithmetic before each rounding",
                               foldRequantization};
constexpr Pass kIntegerOperands{
    "integer-operands", "give integers the types that instructions take", chooseIntegerOperands};
constexpr Pass kRoundOperands{"round-operands", "round the operands of products to bfloat16",
                              roundOperands};
constexpr Pass kGroupTerms{"group-terms", "group the terms that one instruction takes", groupTerms};
constexpr Pass kWinograd{"winograd", "convolve with fewer multiplications", useWinograd};
constexpr Pass kSplitSums{"split-sums", "sum each sample before summing the batch", splitSums};
constexpr Pass kPackOperands{"pack-operands", "choose each contraction's vectors", packOperands};
constexpr Pass kIsolate{"isolate", "copy tensors that need two layouts", isolate};
constexpr Pass kFuse{"fuse", "decide what is stored, and so what each kernel does", fuse};
constexpr Pass kLayout{"layout", "choose axis orders, halos and panels", assignLayouts};
constexpr Pass kGpuLayout{"gpu-layout", "choose axis orders for a GPU", assignGpuLayouts};
constexpr Pass kBodies{"prepare-bodies", "run all passes on the body of each loop", prepareBodies};

constexpr std::array kAllPasses = {kHoist,         kFactorAxes, kWidenHalves,    kInvertScatters,
                                   kSimplify,      kNarrow,     kFoldViews,      kIntegerProducts,
                                   kFoldScales,    kPoolFirst,  kRequantization, kIntegerOperands,
                                   kRoundOperands, kWinograd,   kSplitSums,      kPackOperands,
                                   kGroupTerms,    kIsolate,    kFuse,           kLayout,
                                   kGpuLayout,     kBodies};

} // namespace

std::span<const Pass> allPasses() {
  return kAllPasses;
}

std::vector<Pass> defaultPipeline(Optimization optimization, bool isForGpu) {
  if (optimization == Optimization::None)
    return {kFactorAxes, kWidenHalves, kInvertScatters, kRoundOperands, kIsolate, kFuse, kBodies};
  // First the cleaning up that lets the later passes find their patterns.
  const std::vector forAllDevices{kHoist,    kFactorAxes, kWidenHalves, kInvertScatters,
                                  kSimplify, kNarrow,     kFoldViews,   kSimplify};
  if (isForGpu)
    return joined(forAllDevices, {kFoldScales, kPoolFirst, kIsolate, kFuse, kGpuLayout, kBodies});
  return joined(
      forAllDevices,
      {// Scales must leave quantised products before they could be folded into the weights.
       kIntegerProducts, kFoldScales, kPoolFirst, kRequantization, kIntegerOperands, kRoundOperands,
       // Then algorithms. Nothing is simplified after them: their copies and views are deliberate.
       kWinograd, kSplitSums, kPackOperands, kGroupTerms,
       // Layouts come last, because a kernel's register tile depends on what was fused into it.
       kIsolate, kFuse, kLayout, kBodies});
}

Graph runPasses(Graph graph, std::span<const Pass> passes, const PassContext& context,
                const PassObserver& observe) {
  for (const Pass& pass : passes) {
    graph = pass.run(graph, context);
    verify(graph);
    if (observe)
      observe(pass, graph);
  }
  return graph;
}

} // namespace nnc

#include "passes/fuse.h"

#include "graph/rewrite.h"
#include "passes/analysis.h"
#include "schedule/matrix_tiles.h"
#include "schedule/stage.h"

#include <algorithm>
#include <set>

namespace nnc {
namespace {

/// Longer chains are cut, which bounds the size of a kernel.
constexpr int kDeepestChain = 48;
/// Up to this many simple operations cost less than storing their result and loading it again.
constexpr int kMostRecomputed = 6;
/// A kernel that is all launch costs more than a longer chain.
constexpr int kMostRecomputedForALaunch = 16;

/// How a node's elements would be asked for if it were inline.
struct Demand {
  /// What lies between the node and the root of its stage.
  enum class Path { Elementwise, Pool, Other };

  /// The stored node whose stage asks; null if several do.
  Value root;
  /// The last node on the way that changed the indices; null if there are several such ways.
  Value frame;
  Path path = Path::Elementwise;
  /// Whether one element is asked for again and again.
  bool repeats = false;
  /// Whether it is asked for in every call, not just when weights are packed.
  bool perCall = false;
  int depth = 0;

  bool isSingle() const { return root && frame && !repeats; }

  void merge(const Demand& other) {
    root = root == other.root ? root : Value();
    frame = frame == other.frame ? frame : Value();
    path = std::max(path, other.path);
    repeats |= other.repeats;
    perCall |= other.perCall;
    depth = std::max(depth, other.depth);
  }
};

/// A transform, the views that put its tiles side by side, or the check of those.
bool isTransformed(Value node) {
  if (node->op == Op::View || node->op == Op::Reshape)
    return readsOnce(node, 0) && !isBuffer(node->operands[0]) && isTransformed(node->operands[0]);
  return isTransform(node) || node->op == Op::Checked;
}

class Fuser {
public:
  Fuser(const Graph& graph, const PassContext& context)
      : context_(context), consumers_(graph), isInvariant_(findInvariants(graph)),
        readsMemory_(graph.nodes().size()), demands_(graph.nodes().size()),
        storage_(graph.nodes().size()) {
    for (const Value node : graph.nodes())
      readsMemory_[node->id] = isBuffer(node) || std::ranges::any_of(node->operands, [&](Value x) {
                                 return readsMemory_[x->id];
                               });
    // From the results backwards, so that each node knows what becomes of its users.
    std::for_each(graph.nodes().rbegin(), graph.nodes().rend(), [&](Value node) { decide(node); });
    for (const Value node : graph.nodes())
      if (storage_[node->id] == Storage::Memory && !mustBeStored(node) && isCheapToRecompute(node))
        storage_[node->id] = Storage::Inline;
  }

  Storage storageOf(Value node) const { return storage_[node->id]; }

private:
  void decide(Value node) {
    if (node->kind() == OpKind::Source)
      return;
    Demand own;
    if (mustBeStored(node) || !mayBeInline(node, *demands_[node->id])) {
      const bool staysInKernel =
          (node->storage == Storage::Scratch || node->storage == Storage::OnDemand) &&
          context_.optimization != Optimization::None;
      storage_[node->id] = staysInKernel ? node->storage : Storage::Memory;
      own = {.root = node, .frame = node, .perCall = !isInvariant_[node->id]};
    } else {
      own = *demands_[node->id];
    }
    if (needsLoop(node) || isTransformed(node))
      anchored_.insert(own.root->id);
    for (size_t i = 0; i < node->operands.size(); ++i) {
      std::optional<Demand>& demand = demands_[node->operands[i]->id];
      if (demand)
        demand->merge(demandOn(node, i, own));
      else
        demand = demandOn(node, i, own);
    }
  }

  static Demand demandOn(Value user, size_t operand, Demand demand) {
    ++demand.depth;
    const bool repeats = !readsOnce(user, operand);
    if (user->kind() == OpKind::Elementwise && !repeats)
      return demand;
    demand.repeats |= repeats;
    demand.frame = demand.frame ? user : Value();
    demand.path = demand.path == Demand::Path::Elementwise && isTilingPool(user)
                      ? Demand::Path::Pool
                      : Demand::Path::Other;
    return demand;
  }

  /// Whether the node and its one user are parts of the same tile transform.
  bool continuesTransform(Value node) const {
    return consumers_.hasOne(node) && isTransformed(node) &&
           isTransformed(consumers_.usersOf(node).front());
  }

  bool mustBeStored(Value node) const {
    if (context_.optimization == Optimization::None || node->storage != Storage::Inline ||
        consumers_.isPinned(node) || node->op == Op::Concat)
      return true;
    return !continuesTransform(node) &&
           std::ranges::any_of(consumers_.usersOf(node), [&](Value user) {
             const bool wantsHalo =
                 node->kind() != OpKind::Movement && readsMemory_[node->id] && overhangs(user, 0);
             return user->op == Op::Concat || user->op == Op::Contract || wantsHalo;
           });
  }

  bool mayBeInline(Value node, const Demand& demand) const {
    if (continuesTransform(node))
      return true;
    if (demand.depth > kDeepestChain)
      return false;
    const bool isPackedAhead =
        context_.packsAhead && demand.perCall && isInvariant_[node->id] && readsMemory_[node->id];
    const bool isAnchor = needsLoop(node) || isTransformed(node);
    if (node->kind() == OpKind::Movement && !isAnchor)
      return true;
    if (isPackedAhead)
      return false;
    if (node->kind() == OpKind::Elementwise && !isAnchor) // Scalars are hoisted out of all loops.
      return demand.isSingle() || !readsMemory_[node->id] || productOf(node->shape) == 1;
    if (!demand.isSingle() || (isAnchor && anchored_.contains(demand.root->id)))
      return false;
    return demand.path == Demand::Path::Elementwise ||
           (demand.path == Demand::Path::Pool && isAnchor && node->op != Op::Reduce &&
            context_.target.tilesHoldWindows && !gainsFromMatrixTiles(node, context_.target));
  }

  /// Whether a node that several stages need takes only a few operations on one large tensor.
  bool isCheapToRecompute(Value node) const {
    const bool isInvariant = isInvariant_[node->id];
    const bool savesLaunch = !(isInvariant && context_.packsAhead) &&
                             elementCount(plannedShape(node)) <= context_.target.elementsPerLaunch;
    if (demands_[node->id]->depth > kDeepestChain ||
        (!savesLaunch && (demands_[node->id]->repeats || isInvariant)))
      return false;
    const int mostOperations = savesLaunch ? kMostRecomputedForALaunch : kMostRecomputed;
    int operations = 0;
    std::set<size_t> large;
    std::vector<Value> pending{node};
    while (!pending.empty() && operations <= mostOperations) {
      const Value next = pending.back();
      pending.pop_back();
      if (next != node &&
          (storage_[next->id] != Storage::Inline || next->kind() == OpKind::Source)) {
        if (2 * elementCount(plannedShape(next)) > elementCount(plannedShape(node)))
          large.insert(next->id);
        continue;
      }
      if (next->kind() == OpKind::Reduction || (isCostly(next->op) && !savesLaunch))
        return false;
      operations += next->kind() == OpKind::Elementwise ? 1 : 0;
      pending.insert(pending.end(), next->operands.begin(), next->operands.end());
    }
    return operations <= mostOperations && (large.size() <= 1 || savesLaunch);
  }

  static bool isCostly(Op op) {
    return isTranscendental(op) || op == Op::Sqrt || op == Op::Div || op == Op::Rem;
  }

  const PassContext& context_;
  Consumers consumers_;
  std::vector<bool> isInvariant_;
  std::vector<bool> readsMemory_;
  std::vector<std::optional<Demand>> demands_;
  std::vector<Storage> storage_;
  /// The roots whose register tile is already spoken for.
  std::set<size_t> anchored_;
};

} // namespace

Graph fuse(const Graph& graph, const PassContext& context) {
  const Graph live = pruned(graph);
  const Fuser fuser(live, context);
  return rewrite(live, [&](Rewriter& rewriter, Value old) {
    Operation decided = *old;
    decided.storage = fuser.storageOf(old);
    return rewriter.copy(old, decided);
  });
}

} // namespace nnc

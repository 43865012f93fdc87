#include "schedule/grouping.h"

#include "graph/access.h"
#include "schedule/costs.h"
#include "schedule/group_cost.h"
#include "schedule/joint_axes.h"
#include "schedule/kernel_order.h"
#include "schedule/matrix_tiles.h"
#include "schedule/members.h"

#include <algorithm>

namespace nnc {
namespace {

bool isCopy(const Member& member) {
  return std::ranges::all_of(member.nodes(),
                             [](Value node) { return node->kind() == OpKind::Movement; });
}

/// How a set of members would run as one kernel.
struct Plan {
  std::vector<JointAxis> axes;
  std::optional<JointLoops> loops;
  Estimate cycles;
};

class Grouper {
public:
  Grouper(const MemberGraph& graph, const Target& target)
      : graph_(graph), target_(target), order_(graph) {
    for (size_t member = 0; member < graph.members().size(); ++member) {
      std::optional<MemberCost>& cost = costs_.emplace_back();
      Plan& plan = plans_[{member}];
      // Tile registers gain more than any neighbour could, and are only for a whole stage.
      if (const auto& reads = graph.readsOf(member);
          reads && !matrixTilesFor(graph.members()[member].root, target))
        plan = {.axes = axesOf(graph, member),
                .cycles = cost.emplace(graph.members()[member], *reads, target).alone()};
    }
  }

  std::vector<Group> run() {
    // The largest tensors have the first say in the axes.
    for (const auto& [tensor, writer, reader] : graph_.writersAndReaders())
      tryToJoin(writer, reader, /*handsOver=*/true);
    for (const auto& [tensor, earlier, later] : graph_.successiveReaders())
      tryToJoin(earlier, later, /*handsOver=*/false);
    // Kernels that have nothing in common may still share a barrier.
    const std::vector<MemberSet> neighbours = kernels();
    for (size_t i = 1; i < neighbours.size(); ++i)
      tryToJoin(neighbours[i - 1].front(), neighbours[i].front(), /*handsOver=*/false);

    std::vector<Group> groups;
    for (const MemberSet& set : kernels()) {
      const Plan& plan = plans_.at(set);
      groups.push_back({pick(graph_.members(), set), plan.loops, plan.cycles.onOne});
    }
    return groups;
  }

private:
  std::vector<MemberSet> kernels() const {
    std::vector<MemberSet> sets = order_.sets();
    std::erase(sets, MemberSet());
    return sets;
  }

  void tryToJoin(size_t a, size_t b, bool handsOver) {
    const std::optional<KernelOrder::Join> join = order_.joinOf(a, b);
    if (!join || std::ssize(join->members) > target_.mostGroupMembers ||
        plans_.contains(join->members))
      return;
    std::vector<const MemberCost*> costs;
    for (const size_t member : join->members) {
      if (!costs_[member])
        return;
      costs.push_back(&*costs_[member]);
    }
    Plan& plan = plans_[join->members];
    Estimate apart;
    for (const size_t position : join->joining) {
      const Plan& part = plans_.at(order_.sets()[position]);
      plan.axes =
          position == *join->joining.begin() ? part.axes : commonAxes(graph_, plan.axes, part.axes);
      apart = apart + part.cycles;
    }
    plan.loops = withBestBlocks(costs, loopsAlong(graph_, join->members, plan.axes), target_);
    if (!plan.loops)
      return;
    plan.cycles = estimate(costs, *plan.loops, target_);
    if (gains(costs, plan.cycles, apart, handsOver))
      order_.apply(*join);
  }

  static bool gains(MemberCosts members, const Estimate& joint, const Estimate& apart,
                    bool handsOver) {
    const double least =
        std::ranges::any_of(members, &MemberCost::hasProduct) ? cost::kLeastGainBesideProduct : 0;
    if ((joint + Estimate{least, least}).weighted() >= apart.weighted())
      return false;
    // The schedules of a product with weights cut it better than joint loops can. So these must
    // spare it memory traffic, or only add copies to it.
    const auto computes = [](const MemberCost* cost) { return !isCopy(cost->member()); };
    return std::ranges::none_of(members, &MemberCost::hasWeights) ||
           std::ranges::count_if(members, computes) == 1 ||
           (handsOver && joint.onOne * cost::kLeastGainBesideWeights + least < apart.onOne);
  }

  const MemberGraph& graph_;
  const Target& target_;
  KernelOrder order_;
  /// By member. There is none for one that stays alone.
  std::vector<std::optional<MemberCost>> costs_;
  /// For each set that has been tried.
  std::map<MemberSet, Plan> plans_;
};

} // namespace

std::vector<Group> groupStages(const Graph& graph, const Overwritten& overwritten,
                               const Target& target) {
  std::vector<Member> members = membersOf(graph, target);
  if (target.mostGroupMembers > 1)
    return Grouper(MemberGraph(graph, std::move(members), overwritten), target).run();
  std::vector<Group> groups;
  groups.reserve(members.size());
  for (Member& member : members)
    groups.push_back({{std::move(member)}});
  return groups;
}

} // namespace nnc

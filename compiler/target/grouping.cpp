#include "target/grouping.h"

#include "graph/access.h"
#include "target/costs.h"
#include "target/group_cost.h"
#include "target/members.h"

#include <algorithm>
#include <ranges>
#include <set>

namespace nnc {
namespace {

/// Members further apart in the order are not joined, which bounds the time that grouping takes and
/// how much longer a tensor may have to live.
constexpr size_t kLongestReach = 64;

/// Whether a member is a nest of loops over its result, which can be cut into blocks.
bool mayJoin(const Member& member) {
  return member.root->op != Op::Concat && member.root->op != Op::Scatter &&
         member.root->op != Op::Scan;
}

bool isCopy(const Member& member) {
  return std::ranges::all_of(member.nodes(),
                             [](Value node) { return node->kind() == OpKind::Movement; });
}

/// A member that has to run before another: it writes a tensor that the other reads, or reads one
/// that the other overwrites.
struct Dependence {
  size_t earlier = 0;
  Value tensor;
};

/// One of a group's joint loops: by the number of a member, its axis.
using JointAxis = std::map<size_t, size_t>;

/// A group in the making.
struct Cluster {
  /// By number, in order. A cluster that has joined another has none.
  std::vector<size_t> members;
  std::vector<JointAxis> axes;
  std::optional<JointLoops> loops;
  Estimate cycles;
};

class Grouper {
public:
  Grouper(const Graph& graph, std::vector<Member> members, const Overwritten& overwritten,
          const Target& target)
      : target_(target), members_(std::move(members)), dependences_(members_.size()) {
    for (const Result& result : graph.results)
      results_.insert(result.value->id);
    for (size_t number = 0; number < members_.size(); ++number) {
      noteDependences(number, overwritten);
      addCluster(number);
    }
  }

  std::vector<Group> run() {
    // The largest tensors have the first say in the axes.
    for (const auto& [bytes, first, second] : pairsBySize(&Grouper::writerAndReaders))
      tryToJoin(first, second, true);
    for (const auto& [bytes, first, second] : pairsBySize(&Grouper::successiveReaders))
      tryToJoin(first, second, false);
    joinNeighbours();

    std::vector<Group> groups;
    for (const Cluster& cluster : clusters_) {
      if (!cluster.members.empty())
        groups.push_back({pick(members_, cluster.members), cluster.loops, cluster.cycles.onOne});
    }
    return groups;
  }

private:
  struct Pair {
    int64_t bytes;
    size_t first;
    size_t second;
  };

  void noteDependences(size_t number, const Overwritten& overwritten) {
    const Member& member = members_[number];
    if (const auto source = overwritten.find(member.root->id); source != overwritten.end())
      for (const size_t reader : readers_[source->second->id])
        dependences_[number].push_back({reader, source->second});
    for (const Value operand : member.operands()) {
      readers_[operand->id].push_back(number);
      if (const auto writer = writers_.find(operand->id); writer != writers_.end())
        dependences_[number].push_back({writer->second, operand});
    }
    writers_[member.root->id] = number;
  }

  void addCluster(size_t number) {
    positions_.push_back(number);
    Cluster& cluster = clusters_.emplace_back(Cluster{{number}});
    std::optional<MemberCost>& cost = costs_.emplace_back();
    if (!mayJoin(members_[number]))
      return;
    cluster.cycles = cost.emplace(members_[number], target_).alone();
    const Value root = members_[number].root;
    for (const size_t axis : root->layout.orderFor(root->rank()))
      if (cost->extents()[axis] > 1)
        cluster.axes.push_back({{number, axis}});
  }

  void writerAndReaders(Value tensor, std::vector<Pair>& pairs) const {
    if (const auto writer = writers_.find(tensor->id); writer != writers_.end())
      for (const size_t reader : readers_.at(tensor->id))
        pairs.push_back({plannedBytes(tensor), writer->second, reader});
  }

  void successiveReaders(Value tensor, std::vector<Pair>& pairs) const {
    const std::vector<size_t>& readers = readers_.at(tensor->id);
    for (size_t i = 1; i < readers.size(); ++i)
      pairs.push_back({plannedBytes(tensor), readers[i - 1], readers[i]});
  }

  std::vector<Pair> pairsBySize(void (Grouper::*addPairs)(Value, std::vector<Pair>&) const) const {
    std::vector<Pair> pairs;
    for (const auto& [tensor, readers] : readers_)
      (this->*addPairs)(members_.front().root->graph->nodes()[tensor], pairs);
    std::ranges::sort(pairs, {}, [](const Pair& pair) {
      return std::tuple(-pair.bytes, pair.second, pair.first);
    });
    return pairs;
  }

  /// Kernels that have nothing in common may still share a barrier.
  void joinNeighbours() {
    std::optional<size_t> before;
    for (const Cluster& cluster : clusters_) {
      if (cluster.members.empty())
        continue;
      const size_t member = cluster.members.front();
      if (before)
        tryToJoin(*before, member, false);
      before = member;
    }
  }

  /// Joins the clusters of two members and all that must run between them, if that is faster.
  void tryToJoin(size_t a, size_t b, bool handsOver) {
    const size_t first = std::min(positions_[a], positions_[b]);
    const size_t last = std::max(positions_[a], positions_[b]);
    if (first == last || last - first > kLongestReach)
      return;
    const std::set<size_t> followers = followersOf(first, last);
    const std::set<size_t> joining = onPathsTo(last, followers, first);
    Cluster all;
    Estimate apart;
    for (const size_t position : joining) {
      all.members = joined(all.members, clusters_[position].members);
      apart = apart + clusters_[position].cycles;
    }
    std::ranges::sort(all.members);
    if (std::ssize(all.members) > target_.mostGroupMembers ||
        !std::ranges::all_of(all.members,
                             [&](size_t member) { return costs_[member].has_value(); }) ||
        !tried_.insert(all.members).second)
      return;
    all.axes = commonAxes(joining, all.members);
    if (chooseLoops(all) && gains(all, apart, handsOver))
      replace(joining, std::move(all), followers);
  }

  bool gains(const Cluster& cluster, const Estimate& apart, bool handsOver) const {
    const auto anyMember = [&](bool (MemberCost::*holds)() const) {
      return std::ranges::any_of(cluster.members,
                                 [&](size_t member) { return (*costs_[member].*holds)(); });
    };
    const double least = anyMember(&MemberCost::hasProduct) ? cost::kLeastGainBesideProduct : 0;
    if ((cluster.cycles + Estimate{least, least}).weighted() >= apart.weighted())
      return false;
    // The schedules of a product with weights cut it better than joint loops can. So these must
    // spare it memory traffic, or only add copies to it.
    const auto computes = [&](size_t member) { return !isCopy(members_[member]); };
    return !anyMember(&MemberCost::hasWeights) ||
           std::ranges::count_if(cluster.members, computes) == 1 ||
           (handsOver &&
            cluster.cycles.onOne * cost::kLeastGainBesideWeights + least < apart.onOne);
  }

  bool dependsOnAny(const Cluster& cluster, const std::set<size_t>& positions) const {
    return std::ranges::any_of(cluster.members, [&](size_t member) {
      return std::ranges::any_of(dependences_[member], [&](const Dependence& dependence) {
        return positions.contains(positions_[dependence.earlier]);
      });
    });
  }

  /// `first`, and the positions before `last` whose clusters have to run after it.
  std::set<size_t> followersOf(size_t first, size_t last) const {
    std::set<size_t> followers{first};
    for (size_t position = first + 1; position < last; ++position)
      if (dependsOnAny(clusters_[position], followers))
        followers.insert(position);
    return followers;
  }

  /// `first`, `last`, and those of the first one's followers that the last has to wait for.
  std::set<size_t> onPathsTo(size_t last, const std::set<size_t>& followers, size_t first) const {
    std::set<size_t> found{first, last};
    for (size_t position = last; position != first; position = *std::prev(found.find(position)))
      for (const size_t member : clusters_[position].members)
        for (const Dependence& dependence : dependences_[member])
          if (followers.contains(positions_[dependence.earlier]))
            found.insert(positions_[dependence.earlier]);
    return found;
  }

  /// Puts one cluster in the place of several: before the first one's followers, after all others.
  void replace(const std::set<size_t>& joining, Cluster all, const std::set<size_t>& followers) {
    const size_t first = *joining.begin();
    std::vector<Cluster> order(joining.size() - 1);
    for (size_t position = first; position < *joining.rbegin(); ++position)
      if (!followers.contains(position))
        order.push_back(std::move(clusters_[position]));
    order.push_back(std::move(all));
    for (const size_t position : followers)
      if (!joining.contains(position))
        order.push_back(std::move(clusters_[position]));
    for (size_t i = 0; i < order.size(); ++i) {
      for (const size_t member : order[i].members)
        positions_[member] = first + i;
      clusters_[first + i] = std::move(order[i]);
    }
  }

  /// Whether, along the axis, a block of the reader reads only that block of what the writer
  /// writes.
  bool isAligned(const JointAxis& axis, size_t reader, size_t writer, Value tensor) const {
    const Value written = members_[writer].root;
    const Read& read = *std::ranges::find(costs_[reader]->reads(), tensor, &Read::tensor);
    return tensor->shape == written->shape &&
           read.alignedAxis[axis.at(reader)] == axis.at(writer) &&
           (written->layout.halo.empty() || blocksOwnTheirHalo(written, {axis.at(writer)}));
  }

  bool keepsBlocksApart(const JointAxis& axis) const {
    for (const auto& [member, own] : axis)
      for (const auto& [earlier, tensor] : dependences_[member]) {
        if (!axis.contains(earlier))
          continue;
        const bool isWrittenFirst = tensor == members_[earlier].root;
        if (!(isWrittenFirst ? isAligned(axis, member, earlier, tensor)
                             : isAligned(axis, earlier, member, tensor)))
          return false;
      }
    return true;
  }

  const Extent& extentOf(const JointAxis& axis) const {
    return members_[axis.begin()->first].root->shape[axis.begin()->second];
  }

  std::vector<JointAxis> pairedAxes(const std::vector<JointAxis>& axes,
                                    std::vector<JointAxis> others) const {
    std::vector<JointAxis> common;
    for (const JointAxis& axis : axes)
      for (auto other = others.begin(); other != others.end(); ++other) {
        JointAxis both = axis;
        both.insert(other->begin(), other->end());
        if (extentOf(axis) == extentOf(*other) && keepsBlocksApart(both)) {
          common.push_back(std::move(both));
          others.erase(other);
          break;
        }
      }
    return common;
  }

  /// The axes that the clusters at these positions can share, in the order of the largest result.
  std::vector<JointAxis> commonAxes(const std::set<size_t>& positions,
                                    const std::vector<size_t>& members) const {
    std::vector<JointAxis> common = clusters_[*positions.begin()].axes;
    for (const size_t position : std::views::drop(positions, 1))
      common = pairedAxes(common, clusters_[position].axes);
    const size_t largest = std::ranges::max(
        members, {}, [&](size_t member) { return plannedBytes(members_[member].root); });
    const Value root = members_[largest].root;
    const Axes order = root->layout.orderFor(root->rank());
    std::ranges::sort(common, {}, [&](const JointAxis& axis) {
      return std::pair(extentOf(axis) != kBatch, std::ranges::find(order, axis.at(largest)));
    });
    return common;
  }

  bool isLocal(size_t member, const std::vector<size_t>& group) const {
    const size_t tensor = members_[member].root->id;
    return !results_.contains(tensor) && std::ranges::includes(group, readers_.at(tensor));
  }

  /// Returns false if no blocks will do.
  bool chooseLoops(Cluster& cluster) const {
    JointLoops loops;
    for (const JointAxis& axis : cluster.axes)
      loops.extents.push_back(costs_[axis.begin()->first]->extents()[axis.begin()->second]);
    std::vector<const MemberCost*> costs;
    for (const size_t member : cluster.members) {
      costs.push_back(&*costs_[member]);
      JointLoops::Part& part = loops.parts.emplace_back();
      part.isLocal = isLocal(member, cluster.members);
      for (const JointAxis& axis : cluster.axes)
        part.axes.push_back(axis.at(member));
    }
    cluster.loops = withBestBlocks(costs, std::move(loops), target_);
    if (cluster.loops)
      cluster.cycles = estimate(costs, *cluster.loops, target_);
    return cluster.loops.has_value();
  }

  const Target& target_;
  // By the number of a member.
  std::vector<Member> members_;
  std::vector<std::vector<Dependence>> dependences_;
  /// None for a member that stays alone.
  std::vector<std::optional<MemberCost>> costs_;
  /// In `clusters_`.
  std::vector<size_t> positions_;
  // By node id.
  std::map<size_t, size_t> writers_;
  std::map<size_t, std::vector<size_t>> readers_;
  std::set<size_t> results_;

  /// In an order in which they can run.
  std::vector<Cluster> clusters_;
  std::set<std::vector<size_t>> tried_;
};

} // namespace

std::vector<Group> groupStages(const Graph& graph, const Overwritten& overwritten,
                               const Target& target) {
  std::vector<Member> members = membersOf(graph, target);
  if (target.mostGroupMembers > 1)
    return Grouper(graph, std::move(members), overwritten, target).run();
  std::vector<Group> groups;
  groups.reserve(members.size());
  for (Member& member : members)
    groups.push_back({{std::move(member)}});
  return groups;
}

} // namespace nnc

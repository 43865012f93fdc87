#include "schedule/kernel_order.h"

#include "graph/access.h"

#include <algorithm>

namespace nnc {
namespace {

/// Bounds the time that a join takes to plan, and how much longer it may make a tensor live.
constexpr size_t kLongestReach = 64;

} // namespace

KernelOrder::KernelOrder(const MemberGraph& graph) : graph_(graph) {
  for (size_t member = 0; member < graph.members().size(); ++member) {
    sets_.push_back({member});
    positions_.push_back(member);
  }
}

std::set<size_t> KernelOrder::awaitedBy(size_t position) const {
  std::set<size_t> awaited;
  for (const size_t member : sets_[position])
    for (const MemberGraph::Dependence& dependence : graph_.dependencesOf(member))
      awaited.insert(positions_[dependence.earlier]);
  return awaited;
}

std::optional<KernelOrder::Join> KernelOrder::joinOf(size_t a, size_t b) const {
  const auto [first, last] = std::minmax(positions_[a], positions_[b]);
  if (first == last || last - first > kLongestReach)
    return std::nullopt;
  Join join{.joining = {first, last}, .followers = {first}};
  const auto follows = [&](size_t position) { return join.followers.contains(position); };
  for (size_t position = first + 1; position < last; ++position)
    if (std::ranges::any_of(awaitedBy(position), follows))
      join.followers.insert(position);
  for (size_t position = last; position > first; --position)
    if (join.joining.contains(position))
      std::ranges::copy_if(awaitedBy(position), std::inserter(join.joining, join.joining.end()),
                           follows);
  for (const size_t position : join.joining)
    join.members = joined(join.members, sets_[position]);
  std::ranges::sort(join.members);
  return join;
}

void KernelOrder::apply(const Join& join) {
  // The new set goes before the first one's followers, and after all others.
  const size_t first = *join.joining.begin();
  std::vector<MemberSet> order(join.joining.size() - 1);
  for (size_t position = first; position < *join.joining.rbegin(); ++position)
    if (!join.followers.contains(position))
      order.push_back(sets_[position]);
  order.push_back(join.members);
  for (const size_t position : join.followers)
    if (!join.joining.contains(position))
      order.push_back(sets_[position]);
  for (size_t i = 0; i < order.size(); ++i) {
    for (const size_t member : order[i])
      positions_[member] = first + i;
    sets_[first + i] = std::move(order[i]);
  }
}

} // namespace nnc

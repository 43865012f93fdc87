#include "schedule/member_graph.h"

#include "graph/access.h"

#include <algorithm>

namespace nnc {
namespace {

/// Whether a member is a nest of loops over its result.
bool hasBlocks(const Member& member) {
  const Op op = member.root->op;
  return op != Op::Concat && op != Op::Scatter && op != Op::Scan;
}

std::vector<MemberGraph::Pair> largestFirst(std::vector<MemberGraph::Pair> pairs) {
  std::ranges::sort(pairs, {}, [](const MemberGraph::Pair& pair) {
    return std::tuple(-plannedBytes(pair.tensor), pair.later, pair.earlier);
  });
  return pairs;
}

} // namespace

MemberGraph::MemberGraph(const Graph& graph, std::vector<Member> members,
                         const Overwritten& overwritten)
    : graph_(graph), members_(std::move(members)), dependences_(members_.size()) {
  for (const Result& result : graph.results)
    results_.insert(result.value->id);
  std::map<size_t, size_t> writers;
  for (size_t number = 0; number < members_.size(); ++number) {
    const Member& member = members_[number];
    reads_.push_back(hasBlocks(member) ? std::optional(nnc::readsOf(member)) : std::nullopt);
    if (const auto source = overwritten.find(member.root->id); source != overwritten.end())
      for (const size_t reader : readers_[source->second->id])
        dependences_[number].push_back({reader, source->second});
    for (const Value operand : member.operands()) {
      readers_[operand->id].push_back(number);
      if (const auto writer = writers.find(operand->id); writer != writers.end())
        dependences_[number].push_back({writer->second, operand});
    }
    writers[member.root->id] = number;
  }
}

std::vector<MemberGraph::Pair> MemberGraph::writersAndReaders() const {
  std::vector<Pair> pairs;
  for (size_t member = 0; member < members_.size(); ++member)
    for (const auto& [earlier, tensor] : dependences_[member])
      if (tensor == rootOf(earlier))
        pairs.push_back({tensor, earlier, member});
  return largestFirst(std::move(pairs));
}

std::vector<MemberGraph::Pair> MemberGraph::successiveReaders() const {
  std::vector<Pair> pairs;
  for (const auto& [tensor, readers] : readers_)
    for (size_t i = 1; i < readers.size(); ++i)
      pairs.push_back({graph_.nodes()[tensor], readers[i - 1], readers[i]});
  return largestFirst(std::move(pairs));
}

bool MemberGraph::isLocal(size_t member, const MemberSet& set) const {
  const size_t tensor = rootOf(member)->id;
  return !results_.contains(tensor) && std::ranges::includes(set, readers_.at(tensor));
}

} // namespace nnc

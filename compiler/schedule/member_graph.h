#pragma once

#include "schedule/group.h"

#include <map>
#include <set>

namespace nnc {

/// By the id of a Memory node: the source whose memory it is written to.
using Overwritten = std::map<size_t, Value>;

/// Members by number, in order.
using MemberSet = std::vector<size_t>;

/// A graph's members, numbered in the graph's order, and which of them must run before which.
class MemberGraph {
public:
  /// The earlier member writes a tensor that the later one reads, or reads one that it overwrites.
  struct Dependence {
    size_t earlier = 0;
    Value tensor;
  };

  /// Two members that touch the same tensor.
  struct Pair {
    Value tensor;
    size_t earlier = 0;
    size_t later = 0;
  };

  MemberGraph(const Graph& graph, std::vector<Member> members, const Overwritten& overwritten);

  const std::vector<Member>& members() const { return members_; }
  Value rootOf(size_t member) const { return members_[member].root; }
  const std::vector<Dependence>& dependencesOf(size_t member) const { return dependences_[member]; }
  /// Empty for a member that cannot be cut into blocks.
  const std::optional<std::vector<Read>>& readsOf(size_t member) const { return reads_[member]; }

  // Those of the largest tensors come first.
  std::vector<Pair> writersAndReaders() const;
  std::vector<Pair> successiveReaders() const;

  /// Whether nothing but the set needs the member's result.
  bool isLocal(size_t member, const MemberSet& set) const;

private:
  const Graph& graph_;
  std::vector<Member> members_;
  std::vector<std::vector<Dependence>> dependences_;
  std::vector<std::optional<std::vector<Read>>> reads_;
  // By node id.
  std::map<size_t, MemberSet> readers_;
  std::set<size_t> results_;
};

} // namespace nnc

#pragma once

#include "schedule/member_graph.h"

namespace nnc {

/// Sets of members in an order in which they can run. At first each member is a set of its own.
class KernelOrder {
public:
  /// A way to make one set of several. All numbers are positions in the order.
  struct Join {
    std::set<size_t> joining;
    /// The first of those, and the sets up to the last that have to run after it.
    std::set<size_t> followers;
    MemberSet members;
  };

  explicit KernelOrder(const MemberGraph& graph);

  /// Some are empty: a join keeps the number of positions.
  const std::vector<MemberSet>& sets() const { return sets_; }

  /// For the sets of two members and all that must run between them. There is none if the two are
  /// in one set already, or far apart.
  std::optional<Join> joinOf(size_t a, size_t b) const;
  void apply(const Join& join);

private:
  /// The positions of what the set at `position` has to wait for.
  std::set<size_t> awaitedBy(size_t position) const;

  const MemberGraph& graph_;
  std::vector<MemberSet> sets_;
  /// By member.
  std::vector<size_t> positions_;
};

} // namespace nnc

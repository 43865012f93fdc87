#include "loops/plan_memory.h"

#include "support/error.h"

#include <algorithm>
#include <array>
#include <map>

namespace nnc::loops {
namespace {

bool overlap(Interval a, Interval b) {
  return a.low <= b.high && b.low <= a.high;
}

Interval bytesTaken(const Allocation& allocation) {
  return {allocation.offset, allocation.offset + allocation.bytes - 1};
}

/// Goes through the calls in order, with the live allocations sorted by their offsets.
void verifyPlan(const std::vector<Allocation>& allocations) {
  enum Event { Starts, Ends };
  std::vector<std::tuple<int64_t, Event, const Allocation*>> events;
  for (const Allocation& each : allocations)
    if (each.bytes > 0)
      events.insert(events.end(), {{each.life.low, Starts, &each}, {each.life.high, Ends, &each}});
  std::ranges::sort(events);

  std::map<int64_t, Interval> liveByEnd;
  for (const auto& [call, event, allocation] : events) {
    const Interval bytes = bytesTaken(*allocation);
    if (event == Ends) {
      liveByEnd.erase(bytes.high);
      continue;
    }
    const auto next = liveByEnd.lower_bound(bytes.low);
    ensure(next == liveByEnd.end() || !overlap(next->second, bytes), "no two live buffers overlap");
    liveByEnd.emplace(bytes.high, bytes);
  }
}

/// What is placed first has the lowest rank.
using Rank = int64_t (*)(const Allocation&);

/// Puts each allocation in turn into the lowest gap that it fits.
int64_t placeInOrder(std::vector<Allocation>& allocations, Rank rankOf) {
  std::vector<Allocation*> ranked;
  ranked.reserve(allocations.size());
  for (Allocation& allocation : allocations)
    ranked.push_back(&allocation);
  std::ranges::sort(ranked, {}, [&](Allocation* each) { return std::pair(rankOf(*each), each); });

  std::vector<Allocation> byOffset;
  int64_t total = 0;
  for (Allocation* next : ranked) {
    next->offset = 0;
    for (const Allocation& placed : byOffset) {
      if (placed.offset >= next->offset + next->bytes)
        break;
      if (overlap(next->life, placed.life))
        next->offset = std::max(next->offset, placed.offset + placed.bytes);
    }
    byOffset.insert(std::ranges::upper_bound(byOffset, next->offset, {}, &Allocation::offset),
                    *next);
    total = std::max(total, next->offset + next->bytes);
  }
  return total;
}

} // namespace

int64_t planMemory(std::vector<Allocation>& allocations) {
  // Largest first is usually best, as small buffers fill what large ones leave. Not always.
  constexpr std::array<Rank, 3> kOrders = {
      [](const Allocation& each) { return -each.bytes; },
      [](const Allocation& each) { return -each.bytes * each.life.size(); },
      [](const Allocation& each) { return -each.life.size(); }};
  int64_t total = INT64_MAX;
  for (std::vector<Allocation> trial = allocations; const Rank rankOf : kOrders)
    if (const int64_t bytes = placeInOrder(trial, rankOf); bytes < total) {
      total = bytes;
      allocations = trial;
    }
  verifyPlan(allocations);
  return total;
}

} // namespace nnc::loops

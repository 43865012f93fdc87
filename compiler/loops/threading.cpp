#include "loops/threading.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <numeric>
#include <ostream>
#include <set>

namespace nnc::loops {

int64_t Threading::sharedBytesPerThread() const {
  const int64_t bytes = std::reduce(sharedStages.begin(), sharedStages.end());
  return bytes == 0 ? 0 : roundUp(ceilDiv(bytes, schedule.manyThreads), kAlignment);
}

int64_t Threading::scratchBytes() const {
  int64_t own = 0;
  for (const Kernel& phase : phases)
    own = std::max(own, phase.scratchBytes());
  return sharedBytesPerThread() + own;
}

void printSchedules(std::ostream& out, const Program& program) {
  std::set<const Kernel*> seen;
  for (const Call& call : program.calls) {
    if (!seen.insert(call.kernel.get()).second)
      continue;
    out << fmt::format("kernel k{}  # {}\n", seen.size() - 1, toString(call.shape));
    if (call.kernel->description.empty())
      print(out, call.threading->schedule);
    else
      out << "  " << call.kernel->description << '\n';
  }
}

} // namespace nnc::loops

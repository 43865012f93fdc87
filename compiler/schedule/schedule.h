#pragma once

#include "schedule/group.h"
#include "schedule/reduction_order.h"
#include "schedule/tiling.h"
#include "target/matrix_instruction.h"

#include <iosfwd>

/// The graph says what a kernel computes, and its schedule says how. A schedule is plain data: the
/// scheduler makes it, and lowering obeys it without knowing the target.
namespace nnc {

/// How the loops of a stage's anchor run.
struct ReductionSchedule {
  ReductionOrder order;
  /// Whether a step broadcasts scalars of the first operand over a panel of the second.
  bool broadcasts = false;
  /// If present, a step takes all of the last variable with this instruction.
  std::optional<MatrixInstruction> dot;
  /// Which panel the tiles that pass over one prefetch: the one that the loops come to next.
  enum class NextPanel { None, InMemory, AlongColumns, OfPart } prefetchedPanel = NextPanel::None;
  /// The axis along which a tile prefetches the first operand's rows for the tiles after it.
  std::optional<size_t> prefetchedRows;
  /// Whether steps whose scalar is zero are left out.
  bool skipsZeros = false;
};

struct StageSchedule {
  /// Inside how many of its nest's block loops the stage is computed; 0 for the nest's own stage.
  size_t depth = 0;
  /// The first is for the largest region that is computed. The others are for the smaller ones that
  /// the short last blocks of the nest need.
  std::vector<Tiling> tilings;
  /// For the stage's anchor, or else for the product that it computes on demand.
  std::optional<ReductionSchedule> reduction;
  /// Whether a tile asks for the cache lines of its results before it computes them.
  bool prefetchesResults = false;

  /// The smallest tiling that was made for at least these extents, or else the first.
  const Tiling& tilingFor(const Dims& extents) const;
};

/// The loops of one stage, with the stages that are computed inside them.
struct Nest {
  /// Operands first, so that the nest's own stage is last.
  std::vector<StageSchedule> stages;
  /// How many of the outer block loops threads share.
  size_t sharedLoops = 0;
  /// The most tasks that the work repays. With one, the caller runs the nest alone.
  int64_t mostTasks = 1;

  const Tiling& tiling() const { return stages.back().tilings.front(); }
};

struct Schedule {
  int64_t lanes = 1;
  int64_t registers = 1;
  /// One for each member of the group.
  std::vector<Nest> nests;
  /// Around the nests, if there are several. Threads share these loops, and none of a nest's own.
  std::optional<JointLoops> joint;
  int64_t jointTasks = 1;
  /// What a pool of at least `manyThreads` runs instead of a single nest, if there is anything: the
  /// same stages, in order, in one or more nests. An inner stage that ends a nest is stored whole,
  /// for all threads. Only the cutting of result axes differs, so every sum has the same bits.
  std::vector<Nest> nestsForMany;
  int64_t manyThreads = 0;

  int64_t mostTasks() const { return joint ? jointTasks : nests.front().mostTasks; }
};

/// Throws InternalError unless obeying the schedule computes each element of each member once, and
/// before it is read.
void verify(const Schedule& schedule, const Group& group);

void print(std::ostream& out, const Schedule& schedule);

} // namespace nnc

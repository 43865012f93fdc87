#include "schedule/schedule.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ostream>

namespace nnc {
namespace {

/// Variables have the names that the graph's text gives them.
std::string named(char letter, const Axes& variables) {
  std::vector<std::string> names;
  for (const size_t variable : variables)
    names.push_back(fmt::format("{}{}", letter, variable));
  return fmt::format("({})", fmt::join(names, " "));
}

std::string text(const Tiling& tiling) {
  std::string line = toString(tiling.extents);
  for (const auto& [axes, tile, block] : tiling.dimensions)
    if (elementCount(pick(tiling.extents, axes)) > 1)
      line += fmt::format(" {} {}/{}", named('i', axes), block, tile);
  if (tiling.shortTile != 0)
    line += fmt::format(" short {}", tiling.shortTile);
  if (tiling.blocksSums)
    line += " by_parts";
  if (const auto& tiles = tiling.matrixTiles)
    line += fmt::format(" matrix_tiles {}x{}", tiles->rows, tiles->steps);
  if (tiling.lanes.axis)
    return fmt::format("{} lanes i{}", line, *tiling.lanes.axis);
  if (tiling.lanes.reductionVariable)
    return fmt::format("{} lanes k{}", line, *tiling.lanes.reductionVariable);
  return line + " scalar";
}

std::string text(const ReductionSchedule& reduction) {
  std::string line = named('k', reduction.order.loops);
  if (!reduction.order.unrolled.empty())
    line += " unroll " + named('k', reduction.order.unrolled);
  if (reduction.broadcasts)
    line += " broadcast";
  if (const auto& dot = reduction.dot)
    line += fmt::format(" dot {} {}*{}", dot->terms, nameOf(dot->left), nameOf(dot->right)) +
            (dot->largestRight != 0 ? " small" : "");
  if (reduction.prefetchedPanel != ReductionSchedule::NextPanel::None)
    line += " prefetch_panel";
  if (reduction.prefetchedRows)
    line += " prefetch_rows";
  return reduction.skipsZeros ? line + " skip_zeros" : line;
}

/// The axes of the first so many block loops, without those that run once.
std::string outerLoops(const Tiling& tiling, size_t count) {
  Axes outer;
  for (size_t i = 0; i < count; ++i)
    if (tiling.blockCount(i) > 1)
      outer = joined(outer, tiling.dimensions[i].axes);
  return named('i', outer);
}

std::string headOf(const Nest& nest) {
  return nest.mostTasks == 1
             ? "nest serial"
             : fmt::format("nest parallel {} tasks {}", outerLoops(nest.tiling(), nest.sharedLoops),
                           nest.mostTasks);
}

std::string headOf(const JointLoops& joint, int64_t tasks) {
  return fmt::format("joint {} blocks {} {}", toString(joint.extents), toString(joint.blocks),
                     tasks == 1 ? "serial" : fmt::format("parallel tasks {}", tasks));
}

std::string headOf(const JointLoops::Part& part) {
  return fmt::format("nest along {} {}", named('i', part.axes), part.isLocal ? "local" : "output");
}

void print(std::ostream& out, const std::string& head, const Nest& nest, size_t& nextStage) {
  out << "  " << head << '\n';
  for (const StageSchedule& stage : nest.stages) {
    out << "    stage " << nextStage++;
    if (&stage != &nest.stages.back())
      out << " inside " << outerLoops(nest.tiling(), stage.depth);
    out << (stage.prefetchesResults ? " prefetch_results\n" : "\n");
    for (const Tiling& tiling : stage.tilings)
      out << "      tile " << text(tiling) << '\n';
    if (stage.reduction)
      out << "      reduce " << text(*stage.reduction) << '\n';
  }
}

} // namespace

void print(std::ostream& out, const Schedule& schedule) {
  out << fmt::format("  vectors of {} in {} registers\n", schedule.lanes, schedule.registers);
  if (schedule.joint)
    out << "  " << headOf(*schedule.joint, schedule.jointTasks) << '\n';
  size_t nextStage = 0;
  for (size_t i = 0; i < schedule.nests.size(); ++i)
    if (const Nest& nest = schedule.nests[i]; !nest.stages.empty())
      print(out, schedule.joint ? headOf(schedule.joint->parts[i]) : headOf(nest), nest, nextStage);
  if (!schedule.nestsForMany.empty())
    out << fmt::format("  from {} threads\n", schedule.manyThreads);
  nextStage = 0;
  for (const Nest& nest : schedule.nestsForMany)
    print(out, headOf(nest), nest, nextStage);
}

} // namespace nnc

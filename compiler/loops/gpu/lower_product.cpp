#include "loops/gpu/lower_product.h"

#include "loops/gpu/lower_reduction.h"
#include "loops/gpu/operand_tile.h"
#include "loops/gpu/warp_product.h"

namespace nnc::loops::gpu {
namespace {

/// How many runs of results a thread finishes together, so that their loads overlap.
constexpr int64_t kRunsInFlight = 4;

/// Which block and thread this is.
struct Position {
  Position(StageKernel& kernel, const ProductSchedule& schedule) {
    const Point block = kernel.launchBlocks(schedule.blocks());
    const Point thread =
        kernel.launchThreads({schedule.termWarps, schedule.rows.warps, schedule.columns.warps,
                              OperandTile::kGroups, OperandTile::kLanesInGroup});
    std::tie(part, product, rowTile, columnTile) = std::tie(block[0], block[1], block[2], block[3]);
    std::tie(termWarp, rowWarp, columnWarp, group, lane) =
        std::tie(thread[0], thread[1], thread[2], thread[3], thread[4]);
  }

  Index part, product, rowTile, columnTile;
  Index termWarp, rowWarp, columnWarp, group, lane;
};

class ProductKernel {
public:
  ProductKernel(StageKernel& kernel, const ProductSchedule& schedule, const Gpu& gpu)
      : kernel_(kernel), builder_(kernel.builder()), space_(builder_.space()), schedule_(schedule),
        gpu_(gpu), own_(kernel, schedule),
        shared_(kernel.addSharedBuffer(DType::F32, schedule.sharedBytes())),
        groups_(builder_, schedule.groups, kernel.anchor()->domain()),
        terms_(builder_, schedule.terms, kernel.anchor()->domain()),
        rows_(kernel, schedule, schedule.rows, {shared_, 0}, own_.rowTile * schedule.rows.tile()),
        columns_(kernel, schedule, schedule.columns,
                 {shared_, schedule.slicesPerStage() * schedule.rows.floatsPerSlice()},
                 own_.columnTile * schedule.columns.tile()),
        point_(groups_.at(Point(kernel.anchor()->domain().size()), own_.product)),
        steps_(schedule.steps()) {}

  void emit() {
    builder_.ifAll({groups_.has(own_.product), rows_.walk().has(rows_.first()),
                    columns_.walk().has(columns_.first())},
                   [&] {
                     const std::vector<Register> sums = multiply();
                     builder_.barrier();
                     storeSums(sums);
                     builder_.barrier();
                     finish();
                   });
  }

private:
  Index firstTermOf(const Index& step) const {
    return (own_.part * steps_ + step) * schedule_.termsPerStage();
  }

  /// Commits a group of copies even past the last step, so that waiting can count them.
  void fetch(const Index& step) {
    builder_.ifWithin(step, {0, steps_ - 1}, [&] {
      const Index existing = space_.clamp(step, {0, steps_ - 1});
      for (OperandTile* operand : {&rows_, &columns_})
        operand->fetch(point_, terms_, firstTermOf(existing),
                       space_.remainder(existing, schedule_.stages));
    });
    builder_.commitCopies();
  }

  Fragments load(OperandTile& operand, const Index& warp, const Index& stage, const Index& slice) {
    Fragments fragments;
    for (int64_t slot = 0; slot < operand.rowsPerLane(); ++slot)
      fragments.push_back(
          operand.load(stage, slice, own_.lane, operand.rowOf(warp, own_.group, slot)));
    return fragments;
  }

  std::vector<Register> multiply() {
    const int64_t ahead = schedule_.stages - 1;
    builder_.loop(ahead, [&](const Index& step) { fetch(step); });
    const std::vector zeros(rows_.rowsPerLane() * columns_.rowsPerLane() * 2, builder_.constant(0));
    return iterate(kernel_, steps_, zeros, [&](const Index& step, std::vector<Register> sums) {
      builder_.awaitCopies(ahead - 1);
      builder_.barrier();
      fetch(step + ahead);
      const Index stage = space_.remainder(step, schedule_.stages);
      for (int64_t i = 0; i < schedule_.slicesPerWarp; ++i) {
        const Index slice = own_.termWarp * schedule_.slicesPerWarp + i;
        const Fragments rows = load(rows_, own_.rowWarp, stage, slice);
        const Fragments columns = load(columns_, own_.columnWarp, stage, slice);
        sums = multiplySlice(builder_, rows, columns, sums, gpu_);
      }
      return sums;
    });
  }

  /// The row and column, within the tile, of one of this thread's sums.
  std::pair<Index, Index> placeOfSum(const Index& number) {
    const Point digits = space_.unflatten(number, {rows_.rowsPerLane(), columns_.rowsPerLane(), 2});
    return {rows_.rowOf(own_.rowWarp, own_.group, digits[0]),
            columns_.rowOf(own_.columnWarp, own_.lane * 2 + digits[2], digits[1])};
  }

  Access sumAt(const Index& termWarp, const Index& row, const Index& column) const {
    return {shared_,
            (termWarp * schedule_.rows.tile() + row) * schedule_.floatsPerRowOfSums() + column};
  }

  /// Tensor cores make NaN of infinite and huge operands. Sums that are not finite are rare, and
  /// are computed again one term at a time.
  void storeSums(const std::vector<Register>& sums) {
    const Register zero = builder_.constant(0);
    Register probe = zero;
    for (int64_t i = 0; i < std::ssize(sums); ++i) {
      const auto [row, column] = placeOfSum(i);
      builder_.store(sumAt(own_.termWarp, row, column), sums[i]);
      probe = builder_.compute(Opcode::MulAdd, {sums[i], zero, probe});
    }
    builder_.ifNonZero(probe, [&] {
      builder_.loop(std::ssize(sums), [&](const Index& number) {
        const auto [row, column] = placeOfSum(number);
        const Access place = sumAt(own_.termWarp, row, column);
        const auto [nearRow, nearColumn] = nearestRun(row, column, 1);
        const Point point = resultAt(nearRow, nearColumn);
        builder_.ifNonZero(builder_.compute(Opcode::Mul, {builder_.load(place, false), zero}),
                           [&] { builder_.store(place, sumDirectly(point)); });
      });
    });
  }

  /// The terms that this thread's warp has taken.
  Register sumDirectly(const Point& point) {
    const int64_t perStep = schedule_.slicesPerWarp * ProductSchedule::kSlice;
    const auto add = [&](const Index& number, std::vector<Register> sum) {
      const Index term = firstTermOf(space_.quotient(number, perStep)) + own_.termWarp * perStep +
                         space_.remainder(number, perStep);
      const Register next = addTerm(kernel_, terms_.at(point, terms_.clamped(term, 1)), sum[0]);
      return std::vector{builder_.select(terms_.has(term), next, sum[0])};
    };
    return iterate(kernel_, steps_ * perStep, {builder_.constant(0)}, add)[0];
  }

  /// The nearest run of results in the tile that exists: its row, and its number in the row.
  std::pair<Index, Index> nearestRun(const Index& row, const Index& run, int64_t length) {
    const Index inTile = space_.clamp(row, {0, schedule_.rows.tile() - 1});
    const Index firstRun = space_.quotient(columns_.first(), length);
    return {rows_.walk().clamped(rows_.first() + inTile, 1) - rows_.first(),
            columns_.walk().clamped(firstRun + run, length) - firstRun};
  }

  Point resultAt(const Index& row, const Index& column) const {
    return columns_.walk().at(rows_.walk().at(point_, rows_.first() + row),
                              columns_.first() + column);
  }

  StageKernel::Run gatherRun(const Index& ownRow, const Index& ownRun, int64_t length) {
    StageKernel::Run result;
    const auto [row, run] = nearestRun(ownRow, ownRun, length);
    // Storing a result twice costs less than a branch, behind which its loads would wait.
    if (kernel_.updatesInPlace())
      result.guards = {{ownRow - row, {0, 0}}, {ownRun - run, {0, 0}}};
    for (Index column = run * length; std::ssize(result.sums) < length; column = column + 1) {
      result.points.push_back(resultAt(row, column));
      result.points.back().resize(kernel_.root()->rank());
      Register sum = builder_.load(sumAt(0, row, column), false);
      for (int64_t warp = 1; warp < schedule_.termWarps; ++warp)
        sum = builder_.compute(Opcode::Add, {sum, builder_.load(sumAt(warp, row, column), false)});
      result.sums.push_back(sum);
    }
    return result;
  }

  /// Neighbouring threads take neighbouring columns, as the results lie in memory.
  void finish() {
    const int64_t length = columns_.walk().widestRun();
    const int64_t runsPerRow = schedule_.columns.tile() / length;
    const int64_t rowsAtOnce = schedule_.threads() / runsPerRow;
    const int64_t passes = ceilDiv(schedule_.rows.tile(), rowsAtOnce);
    const int64_t together = std::min(passes, kRunsInFlight);
    const Point own = space_.unflatten(kernel_.thread(), {rowsAtOnce, runsPerRow});
    builder_.loop(passes / together, [&](const Index& number) {
      std::vector<StageKernel::Run> runs;
      runs.reserve(together);
      for (int64_t i = 0; i < together; ++i)
        runs.push_back(gatherRun((number * together + i) * rowsAtOnce + own[0], own[1], length));
      kernel_.deliver(runs, own_.part);
    });
  }

  StageKernel& kernel_;
  KernelBuilder& builder_;
  IndexSpace& space_;
  const ProductSchedule& schedule_;
  const Gpu& gpu_;
  Position own_;
  size_t shared_;
  Walk groups_;
  Walk terms_;
  OperandTile rows_;
  OperandTile columns_;
  /// With the groups' variables set.
  Point point_;
  int64_t steps_;
};

} // namespace

void lowerProduct(StageKernel& kernel, const ProductSchedule& schedule, const Gpu& gpu) {
  ProductKernel(kernel, schedule, gpu).emit();
}

} // namespace nnc::loops::gpu

#pragma once

#include "graph/graph.h"
#include "target/gpu/gpu.h"

#include <array>
#include <variant>

/// How a stage is spread over a GPU's threads. Where several variables are listed, they are walked
/// as one, in that order and the batch first. Variables are numbered as in the anchor's domain.
///
/// A sum that is too long for its few results is cut into parts, and a second kernel adds those up.
/// The cuts depend on shapes alone, so every run gives the same bits.
namespace nnc::gpu {

/// For any stage. Each thread computes a few neighbouring results, and several may share their
/// terms. Without an anchor there is one term.
struct ReductionSchedule {
  Axes results;
  Axes terms;
  int64_t resultsPerThread = 1;
  /// How many neighbouring terms a thread takes at a time, and how many such runs in one iteration.
  int64_t termsPerRun = 1;
  int64_t runsPerIteration = 1;
  /// A block has their product.
  int64_t resultThreads = 1;
  int64_t termThreads = 1;
  /// Whether neighbouring threads take neighbouring terms, and not neighbouring results.
  bool threadsFollowTerms = false;
  int64_t parts = 1;
};

/// An implicit GEMM. A block copies tiles of both operands to shared memory, a few stages ahead of
/// its warps, which multiply them on tensor cores. The sums return through shared memory to the
/// threads that finish the stage.
struct ProductSchedule {
  struct Size {
    int64_t groups = 1;
    int64_t rows = 1;
    int64_t columns = 1;
    int64_t terms = 1;
  };

  /// A warp multiplies this many terms at a time.
  static constexpr int64_t kSlice = 16;

  /// The rows or the columns of the result, and the operand that varies along them.
  struct Side {
    size_t operand = 0;
    Axes axes;
    /// Whether the operand's neighbours in memory are terms, and not rows or columns.
    bool isTermMajor = true;
    int64_t warps = 1;
    int64_t perWarp = 1;

    int64_t tile() const { return warps * perWarp; }
    /// With the padding that spreads accesses over the banks of shared memory.
    int64_t floatsPerSlice() const { return kSlice * tile() + (isTermMajor ? 16 : 32); }
  };

  /// One product for each of their indices.
  Axes groups;
  Side rows;
  Side columns;
  Axes terms;
  /// At the largest batch.
  Size size;

  /// Warps that take different terms of the same results.
  int64_t termWarps = 1;
  int64_t slicesPerWarp = 1;
  int64_t stages = 2;
  int64_t parts = 1;

  int64_t threads() const { return rows.warps * columns.warps * termWarps * Gpu::kWarpSize; }
  int64_t slicesPerStage() const { return termWarps * slicesPerWarp; }
  int64_t termsPerStage() const { return slicesPerStage() * kSlice; }
  /// How many stages' worth of terms a block takes.
  int64_t steps() const { return ceilDiv(size.terms, termsPerStage() * parts); }
  /// By part, group, tile of rows and tile of columns.
  Dims blocks() const {
    return {parts, size.groups, ceilDiv(size.rows, rows.tile()),
            ceilDiv(size.columns, columns.tile())};
  }
  int64_t floatsPerStage() const {
    return slicesPerStage() * (rows.floatsPerSlice() + columns.floatsPerSlice());
  }
  int64_t floatsPerRowOfSums() const { return columns.tile() + 8; }
  /// The sums take the place of the stages.
  int64_t sharedBytes() const {
    return bytesOf(DType::F32) *
           std::max(stages * floatsPerStage(), termWarps * rows.tile() * floatsPerRowOfSums());
  }
};

struct Schedule {
  std::variant<ReductionSchedule, ProductSchedule> main;
  /// If `main` leaves parts. Its terms are those.
  std::optional<ReductionSchedule> finish;

  int64_t parts() const {
    return std::visit([](const auto& chosen) { return chosen.parts; }, main);
  }
};

Schedule scheduleStage(Value root, const Gpu& gpu);

/// In a line, for reports.
std::string toString(const ProductSchedule& schedule);
std::string toString(const ReductionSchedule& schedule);

} // namespace nnc::gpu

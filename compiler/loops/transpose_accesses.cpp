#include "loops/transpose_accesses.h"

#include "loops/each_block.h"
#include "loops/kernel_builder.h"

#include <algorithm>
#include <map>
#include <utility>

namespace nnc::loops {
namespace {

const Access* accessOf(const Statement& statement) {
  if (const auto* load = std::get_if<Load>(&statement))
    return load->run == 1 ? &load->source : nullptr;
  const auto* store = std::get_if<Store>(&statement);
  return store != nullptr ? &store->destination : nullptr;
}

bool isGuarded(const Statement& access) {
  const auto* load = std::get_if<Load>(&access);
  return !(load ? load->guards : std::get<Store>(access).guards).empty();
}

/// Swaps ever smaller blocks across the diagonal.
std::vector<Register> transposed(KernelBuilder& builder, std::vector<Register> rows) {
  const DType dtype = builder.typeOf(rows.front());
  rows.resize(builder.lanes(), builder.constant(0, dtype));
  const Register lane = builder.indexValue(builder.space().lane(builder.lanes()), DType::I32);
  for (size_t size = rows.size() / 2; size > 0; size /= 2) {
    const Register distance = builder.constant(static_cast<double>(size), DType::I32);
    const Register isRight = builder.compute(Opcode::And, {lane, distance});
    for (size_t upper = 0; upper < rows.size(); ++upper) {
      if ((upper & size) != 0)
        continue;
      const Register above = rows[upper];
      const Register below = rows[upper + size];
      const Register raised = builder.compute(Opcode::SwapLanes, {below, distance}, dtype);
      const Register lowered = builder.compute(Opcode::SwapLanes, {above, distance}, dtype);
      rows[upper] = builder.compute(Opcode::Select, {isRight, raised, above});
      rows[upper + size] = builder.compute(Opcode::Select, {isRight, below, lowered});
    }
  }
  return rows;
}

class Transposer {
public:
  explicit Transposer(Kernel& kernel) : kernel_(kernel) {}

  void rewrite(Block& block) {
    // Loads move up to the first of their run, and stores down to the last.
    std::map<size_t, Block> replacements;
    for (const Run& run : runsIn(block)) {
      const bool loads = std::holds_alternative<Load>(block[run.front()]);
      for (const size_t position : run)
        replacements[position];
      replacements[loads ? std::ranges::min(run) : std::ranges::max(run)] =
          loads ? loadTogether(block, run) : storeTogether(block, run);
    }
    Block rewritten;
    for (size_t i = 0; i < block.size(); ++i) {
      if (const auto replacement = replacements.find(i); replacement != replacements.end())
        std::ranges::move(replacement->second, std::back_inserter(rewritten));
      else
        rewritten.push_back(std::move(block[i]));
    }
    block = std::move(rewritten);
  }

private:
  /// The positions in a block of accesses at consecutive offsets.
  using Run = std::vector<size_t>;

  /// By phase and offset, which puts neighbours in a row. A phase is a stretch of the block in
  /// which a buffer is only read, or only written, so that the order of its accesses is free.
  std::map<std::pair<size_t, Index>, size_t> stridedAccessesIn(Block& block) const {
    std::map<size_t, std::pair<size_t, size_t>> kindAndPhase;
    std::map<std::pair<size_t, Index>, size_t> strided;
    for (size_t i = 0; i < block.size(); ++i) {
      if (bodyOf(block[i]) != nullptr)
        kindAndPhase.clear();
      const Access* access = accessOf(block[i]);
      if (access == nullptr)
        continue;
      auto& [kind, phase] =
          kindAndPhase.try_emplace(access->buffer, block[i].index(), i).first->second;
      if (std::exchange(kind, block[i].index()) != block[i].index())
        phase = i;
      if (kernel_.space.laneStride(access->offset).value_or(0) > 1 && !isGuarded(block[i]) &&
          2 * kernel_.space.lanesOf(access->offset) >= kernel_.lanes)
        strided[{phase, access->offset}] = i;
    }
    return strided;
  }

  std::vector<Run> runsIn(Block& block) const {
    std::vector<Run> runs;
    std::pair<size_t, Index> expected;
    for (const auto& [key, position] : stridedAccessesIn(block)) {
      if (runs.empty() || key != expected || std::ssize(runs.back()) == kernel_.lanes)
        runs.emplace_back();
      runs.back().push_back(position);
      expected = {key.first, key.second + 1};
    }
    std::erase_if(runs, [&](const Run& run) { return 2 * std::ssize(run) < kernel_.lanes; });
    return runs;
  }

  /// For each lane of the run's accesses, the elements that it has in all of them.
  std::vector<Access> rowsOf(const Block& block, const Run& run) {
    IndexSpace& space = kernel_.space;
    const auto& [buffer, offset] = *accessOf(block[run.front()]);
    const int64_t lanes = space.lanesOf(offset);
    const int64_t stride = *space.laneStride(offset);
    const Index first = offset - space.lane(lanes) * stride + space.lane(std::ssize(run));
    std::vector<Access> rows;
    rows.reserve(lanes);
    for (int64_t lane = 0; lane < lanes; ++lane)
      rows.push_back({buffer, first + lane * stride});
    return rows;
  }

  Block loadTogether(const Block& block, const Run& run) {
    Block statements;
    KernelBuilder builder(kernel_, statements);
    std::vector<Register> rows;
    for (const Access& row : rowsOf(block, run))
      rows.push_back(builder.load(row, false));
    const std::vector<Register> columns = transposed(builder, rows);
    for (size_t i = 0; i < run.size(); ++i)
      builder.update(std::get<Load>(block[run[i]]).result, Opcode::Copy, {columns[i]});
    return statements;
  }

  Block storeTogether(const Block& block, const Run& run) {
    Block statements;
    KernelBuilder builder(kernel_, statements);
    std::vector<Register> columns;
    for (const size_t position : run)
      columns.push_back(std::get<Store>(block[position]).value);
    const std::vector<Register> values = transposed(builder, columns);
    const std::vector<Access> rows = rowsOf(block, run);
    for (size_t i = 0; i < rows.size(); ++i)
      builder.store(rows[i], values[i]);
    return statements;
  }

  Kernel& kernel_;
};

} // namespace

void transposeAccesses(Kernel& kernel) {
  forEachBlock(kernel.body, [&](Block& block) { Transposer(kernel).rewrite(block); });
}

} // namespace nnc::loops

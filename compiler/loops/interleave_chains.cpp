#include "loops/interleave_chains.h"

#include "loops/each_block.h"
#include "schedule/costs.h"

#include <algorithm>
#include <map>
#include <set>
#include <span>

namespace nnc::loops {
namespace {

constexpr size_t kShortestChain = 12;
/// A chain with more instructions than this for each step keeps the CPU busy by itself.
constexpr size_t kWidestChain = 2;

/// Statements that compute a vector and end by storing it.
using Chain = std::span<Statement>;

/// For each statement, the length of the longest path of instructions to it. Stores come last.
std::vector<size_t> levelsOf(std::span<const Statement> statements) {
  std::map<Register, size_t> known;
  std::vector<size_t> levels;
  for (const Statement& statement : statements) {
    size_t& level = levels.emplace_back(std::holds_alternative<Store>(statement) ? SIZE_MAX : 0);
    if (const auto* compute = std::get_if<Compute>(&statement)) {
      for (const Register operand : compute->operands)
        level = std::max(level, known[operand] + 1);
      known[compute->result] = level;
    }
  }
  return levels;
}

bool isLongAndNarrow(Chain chain) {
  const std::vector<size_t> levels = levelsOf(chain.first(chain.size() - 1));
  const size_t length = levels.empty() ? 0 : std::ranges::max(levels);
  const auto instructions = static_cast<size_t>(std::ranges::count_if(levels, std::identity()));
  return length >= kShortestChain && instructions <= kWidestChain * length;
}

void sortByLevel(std::span<Statement> statements) {
  const std::vector<size_t> levels = levelsOf(statements);
  std::multimap<size_t, Statement> sorted;
  for (size_t i = 0; i < statements.size(); ++i)
    sorted.emplace(levels[i], std::move(statements[i]));
  auto place = statements.begin();
  for (auto& [level, statement] : sorted)
    *place++ = std::move(statement);
}

/// Gathers the chains that follow each other in a block.
class Interleaver {
public:
  explicit Interleaver(const std::set<Register>& accumulators) : accumulators_(accumulators) {}

  void rewrite(Block& block) {
    first_ = next_ = block.begin();
    for (auto statement = block.begin(); statement != block.end(); ++statement) {
      const auto* load = std::get_if<Load>(&*statement);
      const auto* store = std::get_if<Store>(&*statement);
      if (load != nullptr && stored_.contains(load->source.buffer)) {
        flush(next_);
      } else if (store != nullptr && isLongAndNarrow({next_, statement + 1})) {
        next_ = statement + 1;
        stored_.insert(store->destination.buffer);
        if (std::ssize(stored_) == cost::kChainsTogether)
          flush(next_);
      } else if (!mayMove(*statement)) {
        flush(statement + 1);
      }
    }
    flush(block.end());
  }

private:
  void flush(Block::iterator resume) {
    if (stored_.size() > 1)
      sortByLevel({first_, next_});
    first_ = next_ = resume;
    stored_.clear();
  }

  bool mayMove(const Statement& statement) const {
    if (const auto* compute = std::get_if<Compute>(&statement))
      return !accumulators_.contains(compute->result);
    return std::holds_alternative<Load>(statement) || std::holds_alternative<Constant>(statement) ||
           std::holds_alternative<IndexValue>(statement) ||
           std::holds_alternative<Within>(statement);
  }

  const std::set<Register>& accumulators_;
  /// The start of the chains so far, and of the next one.
  Block::iterator first_;
  Block::iterator next_;
  /// The buffer that each of those chains stores to.
  std::multiset<size_t> stored_;
};

} // namespace

void interleaveChains(Kernel& kernel) {
  std::set<Register> accumulators;
  forEachBlock(kernel.body, [&](const Block& block) {
    for (const Statement& statement : block)
      if (const auto* compute = std::get_if<Compute>(&statement);
          compute != nullptr && compute->opcode == Opcode::Copy)
        accumulators.insert(compute->result);
  });
  forEachBlock(kernel.body, [&](Block& block) { Interleaver(accumulators).rewrite(block); });
}

} // namespace nnc::loops

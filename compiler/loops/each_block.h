#pragma once

#include "loops/kernel.h"

namespace nnc::loops {

/// Null unless the statement is a loop or a test.
inline Block* bodyOf(Statement& statement) {
  if (auto* loop = std::get_if<Loop>(&statement))
    return &loop->body;
  if (auto* test = std::get_if<IfWithin>(&statement))
    return &test->body;
  if (auto* tiles = std::get_if<WithTiles>(&statement))
    return &tiles->body;
  if (auto* test = std::get_if<IfNonZero>(&statement))
    return &test->body;
  return nullptr;
}

/// Calls `rewrite` on the blocks inside `block`, innermost first, and then on `block` itself.
template <typename Rewrite>
void forEachBlock(Block& block, const Rewrite& rewrite) {
  for (Statement& statement : block)
    if (Block* body = bodyOf(statement))
      forEachBlock(*body, rewrite);
  rewrite(block);
}

} // namespace nnc::loops

#pragma once

#include <cstdint>
#include <string>

namespace nnc {

/// How a model takes a sequence in pieces (see passes/stream.h).
struct Streaming {
  /// The size that counts the steps of a piece.
  std::string size;
  /// A piece is a multiple of this many steps.
  int64_t step = 1;
  /// How many zeros the joined outputs start with, before those for the whole sequence.
  int64_t delay = 0;
};

} // namespace nnc

#pragma once

#include "kernel.h"
#include "memory.h"

#include <random>

namespace stand_in {

/// A kernel with its grid and a copy of its arguments.
class Launch {
public:
  /// Fails if the launch is past a limit of the kernel's.
  Launch(std::shared_ptr<const Kernel> kernel, unsigned blocks, unsigned threads,
         unsigned sharedBytes, void* const* arguments);

  /// Runs the blocks in a shuffled order, and so too their warps between barriers.
  void run(const Memory& memory, std::mt19937& random) const;

private:
  std::shared_ptr<const Kernel> kernel_;
  unsigned blocks_;
  unsigned threads_;
  unsigned sharedBytes_;
  /// The registers that hold one value throughout.
  std::vector<std::pair<Operand, uint64_t>> uniforms_;
};

} // namespace stand_in

#pragma once

#include "graph/graph.h"
#include "graph/index_space.h"

#include <iosfwd>
#include <optional>

namespace nnc::loops {

struct Kernel;
struct Threading;

/// The workspace, and the scratch within it, start at multiples of this.
inline constexpr int64_t kAlignment = 64;
/// On a GPU the arguments and constants start at multiples of this, the size of its widest access.
inline constexpr int64_t kGpuAlignment = 16;

struct Address {
  enum class Space { Argument, Workspace, Constant };

  Space space = Space::Argument;
  /// Which of the program's arguments, or which of its constants.
  size_t number = 0;
  /// In bytes.
  int64_t offset = 0;
  /// For a call's buffer, how far from there it may reach.
  int64_t bytes = 0;
  /// How many bytes further it lies each time that its call is repeated.
  int64_t stride = 0;

  bool operator==(const Address&) const = default;
};

/// A loop around neighbouring calls.
struct Repeat {
  Extent steps;
  /// The same number, in the sizes of a run.
  IndexSpace space;
  Index count;
};

/// One step of a program.
struct Call {
  /// Calls that do the same to different buffers share a kernel.
  std::shared_ptr<const Kernel> kernel;
  std::vector<Address> buffers;
  /// For a CPU.
  std::shared_ptr<const Threading> threading;
  /// Null for a call that runs once.
  std::shared_ptr<const Repeat> repeat;

  // For reports.
  /// The layers fused here, in order.
  std::vector<Origin> layers;
  /// The ids of the stored nodes that are computed here.
  std::vector<size_t> stages;
  /// Of the last of them.
  Shape shape;
  /// Floating-point operations in contractions.
  Extent flops;

  /// What the program's listener is told after this call.
  std::optional<int64_t> milestone;
};

/// A graph as a sequence of kernel calls on planned memory.
struct Program {
  std::vector<Call> calls;
  std::vector<std::shared_ptr<const Literal>> constants;
  /// The argument that is an nnc_listener or null, if there is one.
  std::optional<size_t> listener;
  /// The largest number of samples in one run.
  int64_t batch = 1;
  bool isForGpu = false;
  /// A run needs `sharedBytes + threads * scratchBytes` of workspace. Both are multiples of
  /// kAlignment.
  int64_t sharedBytes = 0;
  int64_t scratchBytes = 0;
};

void print(std::ostream& out, const Program& program);

} // namespace nnc::loops

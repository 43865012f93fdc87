#pragma once

#include "graph/index_space.h"
#include "target/gpu/gpu.h"
#include "target/matrix_instruction.h"

#include <algorithm>
#include <numeric>
#include <string>
#include <variant>

/// The loop IR: nested loops over explicit vectors, all of the kernel's width. On a GPU that width
/// is 1, and each thread of a block runs the body.
namespace nnc::loops {

/// A vector. Accumulators are assigned several times, everything else once.
struct Register {
  size_t number = 0;
  auto operator<=>(const Register&) const = default;
};

/// Lane by lane, and as the graph ops of the same names, unless it says otherwise. F16 and BF16 are
/// only moved, selected and reinterpreted.
enum class Opcode {
  Copy,
  Neg,
  Abs,
  Sqrt,
  Round,
  Convert,     ///< To the result's type, as Op::Cast.
  Reinterpret, ///< To the result's type, by bits.
  Add,
  Sub,
  Mul,
  Div,
  Max,
  Min,
  Less,
  Equal,
  And,
  Or,
  Xor,
  ShiftLeft,
  ShiftRight,
  Select,
  MulAdd,
  /// Lane `i` of the result is lane `i ^ distance` of the first operand; the second is the
  /// constant `distance`.
  SwapLanes,
};

/// Elements of a buffer. Where `offset` depends on the lane, each lane has its own.
struct Access {
  size_t buffer = 0;
  Index offset;
};

/// Holds where the index lies within the bounds.
struct Guard {
  Index index;
  Interval bounds;
  bool operator==(const Guard&) const = default;
};

/// A number that always divides the index; 0 if the index is.
inline int64_t commonFactorOf(const Index& index) {
  int64_t factor = index.constant();
  for (const Affine::Term& term : index.terms())
    factor = std::gcd(factor, term.coefficient);
  return factor;
}

/// The integer that holds so many neighbouring elements of a type.
inline DType wordOf(DType element, int64_t run) {
  return bytesOf(element) * run == 2 ? DType::U16 : DType::U32;
}

struct Statement;
using Block = std::vector<Statement>;

struct Constant {
  Register result;
  Number value = 0; ///< Converted to the result's type.
};

/// An index as a number.
struct IndexValue {
  Register result;
  Index index;
};

/// The other way round: gives a variable the integer in the first lane, or, if the variable depends
/// on the lane, the one in each.
struct IndexOf {
  size_t variable = 0;
  Register value;
};

/// 1 in the lanes where the index lies within the bounds, else 0.
struct Within {
  Register result;
  Index index;
  Interval bounds;
};

struct Compute {
  Register result;
  Opcode opcode = Opcode::Copy;
  std::vector<Register> operands;
};

/// An offset that is the same in all lanes is broadcast.
struct Load {
  Register result;
  Access source;
  /// A whole vector may be read even if only its first lanes matter.
  bool mayOverread = false;
  /// A lane for which one of these fails is not read.
  std::vector<Guard> guards;
  /// So many neighbouring elements go into each lane, as one integer.
  int64_t run = 1;
};

/// Stores only the lanes that matter.
struct Store {
  Access destination;
  Register value;
  /// A lane for which one of these fails is not written.
  std::vector<Guard> guards;
};

/// A hint; the address need not be valid.
struct Prefetch {
  Access source;
  /// Also takes the line away from other cores, as a store will have to.
  bool forWriting = false;
};

/// A hint that the loop ahead needs every vector register, so nothing older should stay in one.
struct FreeRegisters {};

/// Runs the body with `counter` from 0 to `count - 1`. The count is at least 1.
struct Loop {
  size_t counter = 0;
  Index count;
  Block body;
};

struct IfWithin {
  Index index;
  Interval bounds;
  Block body;
};

/// Tests the first lane.
struct IfNonZero {
  Register value;
  Block body;
};

/// `results = left * right + addends`. On a CPU each is one register, and a lane of an operand has
/// all its terms in one integer, the first in the low bits. On a GPU each matrix is spread over the
/// threads of a warp, and these are one thread's elements: floats, to be truncated to tf32 or
/// rounded to bf16.
struct Dot {
  MatrixInstruction instruction;
  std::vector<Register> results;
  std::vector<Register> left;
  std::vector<Register> right;
  std::vector<Register> addends;
};

/// Gives the tile registers their shapes while the body runs: `rows` by one vector for the sums,
/// `rows` by `steps` words on the left, and `steps` by one vector of words on the right.
struct WithTiles {
  int64_t rows = 1;
  int64_t steps = 1;
  Block body;
};

/// On one of eight tile registers: two by two of sums, two on the left and two on the right.
struct TileOperation {
  enum class Kind { Clear, Read, Write, Multiply };
  static constexpr int64_t kTiles = 8;
  static int64_t sumsAt(int64_t row, int64_t column) { return 2 * row + column; }
  static int64_t leftAt(int64_t row) { return 4 + row; }
  static int64_t rightAt(int64_t column) { return 6 + column; }

  Kind kind = Kind::Clear;
  int64_t tile = 0;
  // For Read and Write, in elements.
  Access memory;
  int64_t stride = 0;
  int64_t rows = 0;
  int64_t columns = 0;
  /// Multiply adds the product of `left` and `right` to the sums. This does it for one word.
  MatrixInstruction dot;

  bool touchesMemory() const { return kind == Kind::Read || kind == Kind::Write; }
  int64_t left() const { return leftAt(tile / 2); }
  int64_t right() const { return rightAt(tile % 2); }
};

// The rest are for GPUs.

/// Waits for all threads of the block, whose stores to shared memory then show.
struct Barrier {};

/// Starts to copy neighbouring elements to shared memory. If a guard fails it reads nothing, and
/// writes zeros.
struct CopyAsync {
  Access destination;
  Access source;
  int64_t count = 1;
  std::vector<Guard> guards;
};

/// Makes a group of the thread's copies since the last one.
struct CommitCopies {};

/// Waits for all but the thread's latest `pending` groups of copies.
struct AwaitCopies {
  int64_t pending = 0;
};

struct Statement
    : std::variant<Constant, IndexValue, IndexOf, Within, Compute, Load, Store, Prefetch,
                   FreeRegisters, Loop, IfWithin, IfNonZero, Barrier, CopyAsync, CommitCopies,
                   AwaitCopies, Dot, WithTiles, TileOperation> {
  using variant::variant;

  template <typename Visitor>
  void visit(Visitor&& visitor) const {
    std::visit(std::forward<Visitor>(visitor), static_cast<const variant&>(*this));
  }
};

/// Code that computes one tensor, in blocks that are independent of each other.
struct Kernel {
  struct Buffer {
    DType dtype = DType::F32;
    /// Positive for a buffer in the thread's scratch, or in a GPU block's shared memory. The others
    /// are the call's, in order.
    int64_t scratchBytes = 0;
    /// In bytes. Callers on a CPU promise no more than an element's, and at most a float's.
    int64_t alignment = std::min<int64_t>(bytesOf(dtype), sizeof(float));
    bool isWritten = false;
  };

  int64_t lanes = 1;
  std::vector<Buffer> buffers;
  std::vector<DType> registers;
  IndexSpace space;

  /// Which block the body computes: a variable or a constant.
  Index block;
  Index blockCount;

  /// The threads in a block of a GPU, or 0 for a CPU, and which of them this is.
  int64_t threads = 0;
  Index thread;
  /// Its schedule in a line: on a GPU, or for a Scatter.
  std::string description;

  Block body;
  bool hasDots = false;

  int64_t scratchBytes() const {
    int64_t total = 0;
    for (const Buffer& buffer : buffers)
      total += buffer.scratchBytes;
    return total;
  }
};

} // namespace nnc::loops

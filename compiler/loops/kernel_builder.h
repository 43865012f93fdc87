#pragma once

#include "loops/kernel.h"

#include <functional>
#include <map>

namespace nnc::loops {

/// Appends statements to a kernel. Asking twice for the same value gives the same register.
class KernelBuilder {
public:
  /// The statements go to `block`, their registers and variables to `kernel`.
  KernelBuilder(Kernel& kernel, Block& block);

  IndexSpace& space() { return kernel_.space; }
  int64_t lanes() const { return kernel_.lanes; }
  DType typeOf(Register value) const { return kernel_.registers[value.number]; }
  /// The length of an axis in this run.
  Index extent(const Extent& extent) { return space().lengthOf(extent); }
  /// Holds where an index that is not negative lies before `end`.
  Guard before(const Index& index, const Index& end);

  Register constant(Number value, DType dtype = DType::F32);
  Register indexValue(const Index& index, DType dtype);
  Index indexOf(Register value, Interval range);
  /// Gives a Lookup variable its value. Does nothing if it is a constant.
  void bind(const Index& variable, Register value);
  Register within(const Index& index, Interval bounds);
  /// The result has the last operand's type unless one is given.
  Register compute(Opcode opcode, const std::vector<Register>& operands,
                   std::optional<DType> dtype = std::nullopt);
  Register load(const Access& source, bool mayOverread, std::vector<Guard> guards = {});
  /// Each lane gets `run` neighbouring elements, as one integer.
  Register loadWords(const Access& source, int64_t run, bool mayOverread);
  void store(const Access& destination, Register value, std::vector<Guard> guards = {});
  void prefetch(const Access& source, bool forWriting = false);
  void freeRegisters();
  Register select(const Guard& guard, Register ifHolds, Register otherwise);

  void barrier() { append(Barrier{}); }
  void copyAsync(const Access& destination, const Access& source, int64_t count,
                 std::vector<Guard> guards);
  void commitCopies() { append(CommitCopies{}); }
  void awaitCopies(int64_t pending) { append(AwaitCopies{pending}); }
  std::vector<Register> dot(const MatrixInstruction& instruction, std::vector<Register> left,
                            std::vector<Register> right, std::vector<Register> addends);

  void withTiles(int64_t rows, int64_t steps, const std::function<void()>& body);
  void tile(const TileOperation& operation) { append(operation); }

  /// A register that `update` may change.
  Register accumulator(Register initial);
  void update(Register accumulator, Opcode opcode, std::vector<Register> operands);

  /// A loop that runs once is left out.
  void loop(const Index& count, const std::function<void(const Index& counter)>& body);
  /// A test whose outcome is known is left out.
  void ifWithin(const Index& index, Interval bounds, const std::function<void()>& body);
  void ifAll(const std::vector<Guard>& guards, const std::function<void()>& body);
  void ifNonZero(Register value, const std::function<void()>& body);

  /// Cuts `count` indices into pieces of `size`, and calls `body` with each piece's number and
  /// count. A short last piece gets code of its own if `count` is a constant.
  using PieceBody = std::function<void(const Index& number, const Index& count)>;
  void forEachPiece(const Index& count, int64_t size, const PieceBody& body);
  /// The same, but only for the pieces that hold one of the first `needed` indices.
  void forNeededPieces(const Index& count, const Index& needed, int64_t size,
                       const PieceBody& body);
  /// For a count that varies: as many pieces as `size` gives, of which the last are of `shortSize`
  /// where that leaves less room unused.
  void forLongAndShortPieces(
      const Index& count, int64_t size, int64_t shortSize,
      const std::function<void(const Index& number, const Index& start, const Index& count)>& body);
  /// The same for the one piece with a given number.
  void forPiece(const Index& number, const Index& count, int64_t size, const PieceBody& body);

private:
  /// What identifies a value: opcode or kind, type, operands, number and index.
  using Key = std::tuple<int, DType, std::vector<Register>, uint64_t, Index>;

  struct Scope {
    Block statements;
    std::map<Key, Register> values;
  };

  Register define(const Key& key, const std::function<Statement(Register)>& make);
  bool alwaysHolds(const Guard& guard) { return guard.bounds.contains(space().range(guard.index)); }
  Register newRegister(DType dtype);
  Block nested(const std::function<void()>& body);
  Index countOfPiece(const Index& number, const Index& count, int64_t size);
  void append(Statement statement);

  Kernel& kernel_;
  Block& block_;
  std::vector<Scope> scopes_;
};

} // namespace nnc::loops

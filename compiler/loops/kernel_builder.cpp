#include "loops/kernel_builder.h"

#include <algorithm>

namespace nnc::loops {
namespace {

// Keys of values that are not computed by an opcode.
constexpr int kConstantKey = -1;
constexpr int kIndexKey = -2;

} // namespace

KernelBuilder::KernelBuilder(Kernel& kernel, Block& block)
    : kernel_(kernel), block_(block), scopes_(1) {}

void KernelBuilder::append(Statement statement) {
  (scopes_.size() == 1 ? block_ : scopes_.back().statements).push_back(std::move(statement));
}

Guard KernelBuilder::before(const Index& index, const Index& end) {
  const Index room = end - 1 - index;
  return {room, {0, std::max<int64_t>(space().range(room).high, 0)}};
}

Register KernelBuilder::newRegister(DType dtype) {
  kernel_.registers.push_back(dtype);
  return {kernel_.registers.size() - 1};
}

Register KernelBuilder::define(const Key& key, const std::function<Statement(Register)>& make) {
  for (const Scope& scope : scopes_)
    if (const auto known = scope.values.find(key); known != scope.values.end())
      return known->second;
  const Register result = newRegister(std::get<DType>(key));
  append(make(result));
  scopes_.back().values.emplace(key, result);
  return result;
}

Register KernelBuilder::constant(Number value, DType dtype) {
  return define({kConstantKey, dtype, {}, toBits(dtype, value), 0},
                [&](Register result) { return Constant{result, value}; });
}

Register KernelBuilder::indexValue(const Index& index, DType dtype) {
  if (index.isConstant())
    return constant(castNumber(index.constant(), DType::I64, dtype), dtype);
  return define({kIndexKey, dtype, {}, 0, index},
                [&](Register result) { return IndexValue{result, index}; });
}

Index KernelBuilder::indexOf(Register value, Interval range) {
  const Index index = space().freeVariable(range);
  bind(index, value);
  return index;
}

void KernelBuilder::bind(const Index& variable, Register value) {
  if (const auto number = variable.asVariable())
    append(IndexOf{*number, value});
}

Register KernelBuilder::within(const Index& index, Interval bounds) {
  const Register result = newRegister(DType::F32);
  append(Within{result, index, bounds});
  return result;
}

Register KernelBuilder::compute(Opcode opcode, const std::vector<Register>& operands,
                                std::optional<DType> dtype) {
  return define({static_cast<int>(opcode), dtype.value_or(typeOf(operands.back())), operands, 0, 0},
                [&](Register result) { return Compute{result, opcode, operands}; });
}

Register KernelBuilder::load(const Access& source, bool mayOverread, std::vector<Guard> guards) {
  const Register result = newRegister(kernel_.buffers[source.buffer].dtype);
  append(Load{result, source, mayOverread, std::move(guards)});
  return result;
}

Register KernelBuilder::loadWords(const Access& source, int64_t run, bool mayOverread) {
  const Register result = newRegister(wordOf(kernel_.buffers[source.buffer].dtype, run));
  append(Load{.result = result, .source = source, .mayOverread = mayOverread, .run = run});
  return result;
}

void KernelBuilder::store(const Access& destination, Register value, std::vector<Guard> guards) {
  kernel_.buffers[destination.buffer].isWritten = true;
  append(Store{destination, value, std::move(guards)});
}

void KernelBuilder::prefetch(const Access& source, bool forWriting) {
  append(Prefetch{source, forWriting});
}

void KernelBuilder::freeRegisters() {
  append(FreeRegisters{});
}

Register KernelBuilder::select(const Guard& guard, Register ifHolds, Register otherwise) {
  if (alwaysHolds(guard))
    return ifHolds;
  return compute(Opcode::Select, {within(guard.index, guard.bounds), ifHolds, otherwise});
}

void KernelBuilder::copyAsync(const Access& destination, const Access& source, int64_t count,
                              std::vector<Guard> guards) {
  std::erase_if(guards, [&](const Guard& guard) { return alwaysHolds(guard); });
  append(CopyAsync{destination, source, count, std::move(guards)});
}

std::vector<Register> KernelBuilder::dot(const MatrixInstruction& instruction,
                                         std::vector<Register> left, std::vector<Register> right,
                                         std::vector<Register> addends) {
  std::vector<Register> results(addends.size());
  std::ranges::generate(results, [&] { return newRegister(typeOf(addends.front())); });
  kernel_.hasDots = true;
  append(Dot{instruction, results, std::move(left), std::move(right), std::move(addends)});
  return results;
}

void KernelBuilder::withTiles(int64_t rows, int64_t steps, const std::function<void()>& body) {
  kernel_.hasDots = true;
  append(WithTiles{rows, steps, nested(body)});
}

Register KernelBuilder::accumulator(Register initial) {
  const Register result = newRegister(typeOf(initial));
  update(result, Opcode::Copy, {initial});
  return result;
}

void KernelBuilder::update(Register accumulator, Opcode opcode, std::vector<Register> operands) {
  append(Compute{accumulator, opcode, std::move(operands)});
}

Block KernelBuilder::nested(const std::function<void()>& body) {
  scopes_.emplace_back();
  body();
  Block statements = std::move(scopes_.back().statements);
  scopes_.pop_back();
  return statements;
}

void KernelBuilder::loop(const Index& count, const std::function<void(const Index&)>& body) {
  const Index counter = space().freeVariable({0, space().range(count).high - 1});
  if (counter.isConstant())
    body(counter);
  else
    append(Loop{*counter.asVariable(), count, nested([&] { body(counter); })});
}

void KernelBuilder::ifWithin(const Index& index, Interval bounds,
                             const std::function<void()>& body) {
  if (bounds.contains(space().range(index)))
    body();
  else if (!index.isConstant())
    append(IfWithin{index, bounds, nested(body)});
}

void KernelBuilder::ifAll(const std::vector<Guard>& guards, const std::function<void()>& body) {
  if (guards.empty())
    body();
  else
    ifWithin(guards[0].index, guards[0].bounds,
             [&] { ifAll({guards.begin() + 1, guards.end()}, body); });
}

void KernelBuilder::ifNonZero(Register value, const std::function<void()>& body) {
  append(IfNonZero{value, nested(body)});
}

Index KernelBuilder::countOfPiece(const Index& number, const Index& count, int64_t size) {
  if (space().remainder(count, size) == 0)
    return size;
  return space().clamp(count - number * size, {1, size});
}

void KernelBuilder::forEachPiece(const Index& count, int64_t size, const PieceBody& body) {
  if (!count.isConstant()) {
    loop(space().quotient(count + (size - 1), size),
         [&](const Index& number) { body(number, countOfPiece(number, count, size)); });
    return;
  }
  const int64_t whole = count.constant() / size;
  if (whole > 0)
    loop(whole, [&](const Index& number) { body(number, size); });
  if (const int64_t rest = count.constant() % size)
    body(whole, rest);
}

void KernelBuilder::forNeededPieces(const Index& count, const Index& needed, int64_t size,
                                    const PieceBody& body) {
  if (!count.isConstant() || needed == count) {
    forEachPiece(count, size, body);
    return;
  }
  const int64_t whole = count.constant() / size;
  if (whole > 0)
    loop(space().clamp(space().quotient(needed + (size - 1), size), {1, whole}),
         [&](const Index& number) { body(number, size); });
  if (const int64_t rest = count.constant() % size)
    ifAll({before(whole * size, needed)}, [&] { body(whole, rest); });
}

void KernelBuilder::forLongAndShortPieces(
    const Index& count, int64_t size, int64_t shortSize,
    const std::function<void(const Index&, const Index&, const Index&)>& body) {
  const int64_t most = space().range(count).high;
  const Index all = space().quotient(count + (size - 1), size);
  const Index unused = size - 1 - space().remainder(count + (size - 1), size);
  const Index longOnes = space().clamp(all - space().quotient(unused, size - shortSize), {0, most});
  const auto forPieces = [&](const Index& pieces, const Index& first, int64_t length) {
    const Interval some{1, std::min(space().range(pieces).high, ceilDiv(most, size))};
    if (some.high <= 0)
      return;
    ifWithin(pieces, some, [&] {
      loop(space().clamp(pieces, some), [&](const Index& number) {
        const Index start = space().clamp(first * size + number * length, {0, most - 1});
        body(space().clamp(first + number, {0, ceilDiv(most, size) - 1}), start,
             space().clamp(count - start, {1, length}));
      });
    });
  };
  forPieces(longOnes, 0, size);
  forPieces(all - longOnes, longOnes, shortSize);
}

void KernelBuilder::forPiece(const Index& number, const Index& count, int64_t size,
                             const PieceBody& body) {
  if (!count.isConstant()) {
    body(number, countOfPiece(number, count, size));
    return;
  }
  // The clamp changes no value; it tells the index space what the test has established.
  const int64_t whole = count.constant() / size;
  const auto wholePiece = [&] { body(space().clamp(number, {0, whole - 1}), size); };
  const int64_t rest = count.constant() % size;
  if (rest == 0) {
    wholePiece();
    return;
  }
  if (whole > 0)
    ifWithin(number, {0, whole - 1}, wholePiece);
  ifWithin(number, {whole, whole}, [&] { body(whole, rest); });
}

} // namespace nnc::loops

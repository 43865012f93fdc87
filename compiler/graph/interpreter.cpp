#include "graph/interpreter.h"

#include "graph/scan.h"
#include "support/error.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace nnc {
namespace {

/// A row-major tensor, seen through an index map.
struct Access {
  Dims shape;
  IndexMap map;
};

/// The offsets `start + step * i` in one tensor.
struct Run {
  int64_t start = 0;
  int64_t step = 0;

  size_t operator[](int64_t i) const { return static_cast<size_t>(start + step * i); }
};

/// Where `access` leads as variable `inner` runs on from `point`, where it is zero. Narrows
/// `inside` to the values for which that lies within the tensor.
Run trace(const Access& access, const Dims& point, size_t inner, Interval& inside) {
  Run run;
  for (size_t axis = 0; axis < access.map.size(); ++axis) {
    const int64_t last = access.shape[axis] - 1;
    int64_t index = access.map[axis].constant();
    int64_t step = 0;
    for (const auto& [variable, coefficient] : access.map[axis].terms()) {
      index += coefficient * point[variable];
      step += variable == inner ? coefficient : 0;
    }
    if (step != 0) {
      inside.low = std::max(inside.low, ceilDiv(step > 0 ? -index : index - last, std::abs(step)));
      inside.high =
          std::min(inside.high, floorDiv(step > 0 ? last - index : index, std::abs(step)));
    } else if (index < 0 || index > last) {
      inside.high = -1;
    }
    run = {run.start * (last + 1) + index, run.step * (last + 1) + step};
  }
  return run;
}

/// Steps all variables but `inner` like an odometer. False after the last point.
bool advance(Dims& point, const Dims& domain, size_t inner) {
  for (size_t variable = domain.size(); variable-- > 0;) {
    if (variable != inner && ++point[variable] < domain[variable])
      return true;
    point[variable] = 0;
  }
  return false;
}

/// Calls `visit(runs, i)` for each point of `domain` at which every access lies within its tensor.
/// `runs[a][i]` is that point's offset in the tensor of access `a`.
template <typename Visit>
void forEachPoint(Dims domain, const std::vector<Access>& accesses, Visit visit) {
  if (elementCount(domain) == 0)
    return;
  domain.push_back(1); // So that there is an innermost variable.
  const auto inner = static_cast<size_t>(std::ranges::max_element(domain) - domain.begin());
  Dims point(domain.size());
  std::vector<Run> runs(accesses.size());
  do {
    Interval inside{0, domain[inner] - 1};
    for (size_t i = 0; i < accesses.size(); ++i)
      runs[i] = trace(accesses[i], point, inner, inside);
    for (int64_t i = inside.low; i <= inside.high; ++i)
      visit(runs, i);
  } while (advance(point, domain, inner));
}

/// An elementwise op whose operands all have the type. Half floats are not rounded yet.
Number apply(Op op, DType dtype, std::span<const Number> operands) {
  constexpr size_t kMostOperands = 4;
  if (isFloat(dtype)) {
    std::array<double, kMostOperands> x{};
    std::ranges::copy(operands, x.begin());
    return infoOf(op).onFloats(x);
  }
  std::array<WideInteger, kMostOperands> x{};
  std::ranges::copy(operands, x.begin());
  const WideInteger result = infoOf(op).onIntegers(x, static_cast<int>(8 * bytesOf(dtype)));
  return fromBits(dtype, static_cast<uint64_t>(result));
}

bool isHeldAsDouble(DType dtype) {
  return dtype == DType::F32 || dtype == DType::F64;
}

Number rounded(Number number, int precision) {
  int exponent = 0;
  const double fraction = std::frexp(static_cast<double>(number), &exponent);
  return std::ldexp(std::nearbyint(std::ldexp(fraction, precision)), exponent - precision);
}

class Interpreter {
public:
  Interpreter(const Graph& graph, const NamedElements& sources, const Sizes& sizes, int precision)
      : sources_(sources), sizes_(sizes), precision_(precision), values_(graph.nodes().size()) {}

  const Elements& operator[](Value node) const { return values_[node->id]; }
  void compute(Value node) {
    values_[node->id] = evaluate(node);
    if (!isHeldAsDouble(node->dtype))
      for (Number& element : values_[node->id])
        element = convertedTo(node->dtype, element);
  }
  void round(Value node) {
    // Even the sum of equal terms errs, which rounding only its result would hide.
    const bool isSum = node->kind() == OpKind::Reduction && node->combiner == Op::Add;
    const double drift = isSum ? std::ldexp(node->id % 2 == 0 ? 1 : -1, -precision_) : 0;
    for (Number& element : values_[node->id])
      element = std::abs(element) < std::numeric_limits<float>::min()
                    ? 0
                    : rounded(element, precision_) * (1 + drift);
  }
  void forget(Value node) { values_[node->id] = Elements(); }

private:
  Elements evaluate(Value node) const {
    if (sizeOf(node) == 0)
      return {};
    switch (node->op) {
    case Op::Input:
    case Op::Label:
    case Op::Param:
      return argument(node);
    case Op::Constant:
      return constant(node);
    case Op::Iota:
      return iota(node);
    case Op::Size:
      return {castNumber(node->extent.at(sizes_), DType::I64, node->dtype)};
    case Op::Reshape:
      return (*this)[node->operands[0]];
    case Op::Concat:
      return concat(node);
    case Op::Gather:
      return gather(node);
    case Op::Scatter:
      return scatter(node);
    case Op::View:
    case Op::Reduce:
      return readThroughMap(node);
    case Op::Contract:
      return isFloat(node->dtype) ? contract<double>(node) : contract<uint64_t>(node);
    case Op::Scan:
      return scan(node);
    default:
      return elementwise(node);
    }
  }

  Dims shapeOf(Value node) const { return dimsAt(node->shape, sizes_); }
  size_t sizeOf(Value node) const { return static_cast<size_t>(elementCount(shapeOf(node))); }
  Access whole(Value node) const { return {shapeOf(node), variables(node->rank())}; }
  Access broadcast(Value node) const {
    Access access = whole(node);
    for (size_t axis = 0; axis < node->rank(); ++axis)
      if (node->shape[axis] == 1)
        access.map[axis] = 0;
    return access;
  }

  Elements argument(Value node) const {
    const auto given = sources_.find(node->name);
    if (given == sources_.end() && node->parameter.values)
      return {node->parameter.values->begin(), node->parameter.values->end()};
    if (given == sources_.end())
      fail("the {} {} has no value", infoOf(node->op).name, node->name);
    if (given->second.size() != sizeOf(node))
      fail("the {} {} has the shape {}, which {} values do not fit", infoOf(node->op).name,
           node->name, toString(shapeOf(node)), given->second.size());
    return given->second;
  }

  Elements constant(Value node) const {
    return node->splat() ? Elements(sizeOf(node), *node->splat()) : node->values->numbers();
  }

  Elements iota(Value node) const {
    const Dims shape = shapeOf(node);
    const Access alongAxis{{shape[node->axis]}, {Affine::variable(node->axis)}};
    Elements result(sizeOf(node));
    forEachPoint(shape, {whole(node), alongAxis}, [&](const auto& at, int64_t i) {
      result[at[0][i]] = castNumber(at[1][i], DType::I64, node->dtype);
    });
    return result;
  }

  Elements concat(Value node) const {
    Elements result(sizeOf(node));
    Access place = whole(node);
    for (const Value part : node->operands) {
      forEachPoint(shapeOf(part), {place, whole(part)},
                   [&](const auto& at, int64_t i) { result[at[0][i]] = (*this)[part][at[1][i]]; });
      place.map[node->axis] = place.map[node->axis] + shapeOf(part)[node->axis];
    }
    return result;
  }

  /// For a Gather or Scatter, calls `visit` with the offsets of each element of `picked` and of
  /// the element of `table` that its index names.
  template <typename Visit>
  void forEachPick(Value node, Value picked, Value table, Visit visit) const {
    const Value indices = node->operands[1];
    Access first = broadcast(table);
    first.map[node->axis] = 0;
    const int64_t stride = rowMajorStrides(first.shape)[node->axis];
    forEachPoint(shapeOf(picked), {whole(picked), broadcast(indices), first},
                 [&](const auto& at, int64_t i) {
                   const Number index = (*this)[indices][at[1][i]];
                   if (index >= 0 && index < first.shape[node->axis])
                     visit(at[0][i], at[2][i] + static_cast<size_t>(index) * stride);
                 });
  }

  Elements gather(Value node) const {
    const Value table = node->operands[0];
    Elements result(sizeOf(node));
    forEachPick(node, node, table,
                [&](size_t to, size_t from) { result[to] = (*this)[table][from]; });
    return result;
  }

  Elements scatter(Value node) const {
    const Value updates = node->operands[0];
    Elements result = allOutside(node);
    forEachPick(node, updates, node,
                [&](size_t from, size_t to) { combine(node, result[to], (*this)[updates][from]); });
    return result;
  }

  Elements elementwise(Value node) const {
    std::vector<Access> accesses = {whole(node)};
    for (const Value operand : node->operands)
      accesses.push_back(broadcast(operand));
    Elements result(sizeOf(node));
    Elements operands(node->operands.size());
    forEachPoint(shapeOf(node), accesses, [&](const auto& at, int64_t i) {
      for (size_t operand = 0; operand < operands.size(); ++operand)
        operands[operand] = (*this)[node->operands[operand]][at[operand + 1][i]];
      result[at[0][i]] = interpretElement(*node, operands);
    });
    return result;
  }

  Elements allOutside(Value node) const {
    Elements result(sizeOf(node), convertedTo(node->dtype, node->outsideValue()));
    return result;
  }

  static void combine(Value node, Number& total, Number term) {
    total = apply(node->combiner, node->dtype, std::array{total, term});
  }

  /// Calls `visit` for the points of the node's domain, with the offsets in it and its operands.
  template <typename Visit>
  void forEachRead(Value node, Visit visit) const {
    std::vector<Access> accesses = {whole(node)};
    for (size_t i = 0; i < node->operands.size(); ++i)
      accesses.push_back({shapeOf(node->operands[i]), node->maps[i]});
    forEachPoint(dimsAt(node->domain(), sizes_), accesses, visit);
  }

  Elements readThroughMap(Value node) const {
    const Elements& x = (*this)[node->operands[0]];
    Elements result = allOutside(node);
    forEachRead(node, [&](const auto& at, int64_t i) {
      if (node->op == Op::View)
        result[at[0][i]] = x[at[1][i]];
      else
        combine(node, result[at[0][i]], x[at[1][i]]);
    });
    return result;
  }

  /// Most of the time goes here, so it computes in a type of the machine's.
  template <typename Native>
  Elements contract(Value node) const {
    constexpr bool kOnBits = std::is_integral_v<Native>;
    const auto native = [&](Value operand) {
      std::vector<Native> elements(sizeOf(operand));
      std::ranges::transform((*this)[operand], elements.begin(), [&](Number x) {
        return kOnBits ? static_cast<Native>(toBits(node->dtype, x)) : static_cast<Native>(x);
      });
      return elements;
    };
    const std::vector<Native> a = native(node->operands[0]);
    const std::vector<Native> b = native(node->operands[1]);
    std::vector<Native> sums(sizeOf(node));
    forEachRead(node,
                [&](const auto& at, int64_t i) { sums[at[0][i]] += a[at[1][i]] * b[at[2][i]]; });
    Elements result(sums.size());
    std::ranges::transform(sums, result.begin(), [&](Native sum) -> Number {
      return kOnBits ? fromBits(node->dtype, static_cast<uint64_t>(sum)) : sum;
    });
    return result;
  }

  Elements scan(Value node) const {
    const std::vector<Value> arguments = argumentsOf(*node->body);
    NamedElements given;
    for (size_t i = 0; i < arguments.size(); ++i)
      given[arguments[i]->name] = (*this)[node->operands[i]];
    Elements& state = given[arguments[0]->name];
    Elements states = state;
    for (int64_t step = 0; step < stepsOf(*node).at(sizes_); ++step) {
      for (size_t i = 1; i < arguments.size(); ++i) {
        if (!isSequence(*node, i))
          continue;
        const auto size = static_cast<int64_t>(sizeOf(arguments[i]));
        const auto first = (*this)[node->operands[i]].begin() + step * size;
        given[arguments[i]->name].assign(first, first + size);
      }
      state = interpret(*node->body, given, sizes_, precision_).front();
      states.insert(states.end(), state.begin(), state.end());
    }
    return states;
  }

  const NamedElements& sources_;
  const Sizes& sizes_;
  int precision_;
  /// By node id.
  std::vector<Elements> values_;
};

/// For each node, by id, how many results and needed nodes read it.
std::vector<size_t> countReaders(const Graph& graph) {
  std::vector<size_t> readers(graph.nodes().size());
  for (const Result& result : graph.results)
    ++readers[result.value->id];
  for (size_t id = readers.size(); id-- > 0;)
    if (readers[id] != 0)
      for (const Value operand : graph.nodes()[id]->operands)
        ++readers[operand->id];
  return readers;
}

} // namespace

Number interpretElement(const Node& node, std::span<const Number> operands) {
  const DType first = node.operands[0]->dtype;
  if (node.op == Op::Select)
    return operands[0] != 0 ? operands[1] : operands[2];
  if (node.op == Op::Cast && !(isHeldAsDouble(first) && isHeldAsDouble(node.dtype)))
    return castNumber(operands[0], first, node.dtype);
  return apply(node.op, node.op == Op::RoundWithin ? first : node.dtype, operands);
}

std::vector<Elements> interpret(const Graph& graph, const NamedElements& sources,
                                const Sizes& sizes, int precision) {
  Interpreter values(graph, sources, sizes, precision);
  std::vector<size_t> readers = countReaders(graph);
  for (const Value node : graph.nodes()) {
    if (readers[node->id] == 0)
      continue;
    values.compute(node);
    // Rounded weights and inputs show how much the terms of the first sums cancel.
    const bool isRounded =
        node->kind() != OpKind::Source || node->op == Op::Input || node->op == Op::Param;
    if (precision < kFullPrecision && node->dtype == DType::F32 && isRounded)
      values.round(node);
    for (const Value operand : node->operands)
      if (--readers[operand->id] == 0)
        values.forget(operand);
  }
  std::vector<Elements> results;
  results.reserve(graph.results.size());
  for (const Result& result : graph.results)
    results.push_back(values[result.value]);
  return results;
}

} // namespace nnc

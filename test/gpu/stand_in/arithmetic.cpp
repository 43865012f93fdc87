// The instructions that work on registers alone.
#include "instruction_set.h"
#include "warp.h"

#include <algorithm>
#include <limits>

namespace stand_in {
namespace {

/// A predicate is a register that holds zero for false.
using Predicate = uint32_t;

template <bool Flush, typename T>
T flushed(T value) {
  if constexpr (Flush && std::is_same_v<T, float>)
    return std::abs(value) < std::numeric_limits<T>::min() ? std::copysign(T{0}, value) : value;
  else
    return value;
}

template <typename Function, bool Flush, typename Result, typename... Args, size_t... Index>
void applyToLanes(Warp& warp, const Instruction& instruction, std::index_sequence<Index...>) {
  const std::array sources{instruction.operands[Index + 1]...};
  warp.write<Result>(instruction.operands[0], [&](unsigned lane) {
    return flushed<Flush, Result>(
        Function{}(flushed<Flush>(warp.read<Args>(sources[Index], lane))...));
  });
}

/// The opcode that applies a function to each lane. Its parameters give the operands' types.
template <typename Function, typename Result, typename... Args>
Opcode lanewise(Result (*)(Args...)) {
  const Handler run = [](Warp& warp, const Instruction& instruction) __attribute__((flatten)) {
    constexpr std::index_sequence_for<Args...> indices;
    if constexpr ((std::is_same_v<Result, float> || ... || std::is_same_v<Args, float>))
      if (instruction.flushesSubnormals)
        return applyToLanes<Function, true, Result, Args...>(warp, instruction, indices);
    applyToLanes<Function, false, Result, Args...>(warp, instruction, indices);
  };
  return {run, 1 + sizeof...(Args)};
}

/// Adds opcodes whose names end alike.
struct Definer {
  InstructionSet& set;
  std::string ending;

  template <typename Function>
  void operator()(const std::string& name, Function function) const {
    set[name + ending] = lanewise<Function>(+function);
  }
};

template <typename T>
constexpr unsigned kBits = 8 * sizeof(T);

template <typename T>
T shiftLeft(T value, uint32_t count) {
  return count < kBits<T> ? value << count : 0;
}

template <typename T>
T shiftRight(T value, uint32_t count) {
  const T shifted = value >> std::min(count, kBits<T> - 1);
  return std::is_signed_v<T> || count < kBits<T> ? shifted : 0;
}

template <typename T>
T extractField(T value, uint32_t start, uint32_t length) {
  start &= 0xff;
  length &= 0xff;
  const uint32_t unused = kBits<T> - std::min(length, kBits<T>);
  return length ? shiftRight(shiftLeft(shiftRight(value, start), unused), unused) : 0;
}

template <typename T>
T insertField(T field, T into, uint32_t start, uint32_t length) {
  const T mask = shiftLeft<T>(~shiftLeft<T>(~T{0}, length & 0xff), start & 0xff);
  return (into & ~mask) | (shiftLeft(field, start & 0xff) & mask);
}

/// The hardware does not trap where the host would.
template <typename T>
T divide(T a, T b) {
  if (std::is_signed_v<T> && b == T(-1))
    return -a;
  return b ? a / b : T(-1);
}

uint64_t join(uint32_t low, uint32_t high) {
  return low | uint64_t{high} << 32;
}

uint32_t permuteBytes(uint32_t low, uint32_t high, uint32_t selectors) {
  uint32_t result = 0;
  for (unsigned place = 0; place < 4; ++place, selectors >>= 4) {
    const uint32_t byte = join(low, high) >> 8 * (selectors & 7) & 0xff;
    result |= (selectors & 8 ? (byte >> 7) * 0xff : byte) << 8 * place;
  }
  return result;
}

template <typename T>
T minimumNumber(T a, T b) {
  using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
  const T ofEquals = std::bit_cast<T>(std::bit_cast<Bits>(a) | std::bit_cast<Bits>(b)); // -0 < 0
  const T smaller = a < b ? a : b;
  return std::isnan(b) ? a : a == b ? ofEquals : smaller;
}

template <typename T>
T maximumNumber(T a, T b) {
  return -minimumNumber(-a, -b);
}

template <typename Integer, typename Float>
Integer saturate(Float value) {
  using Limits = std::numeric_limits<Integer>;
  if (value >= static_cast<Float>(Limits::max()))
    return Limits::max();
  return std::isnan(value) ? 0 : static_cast<Integer>(std::max<Float>(value, Limits::min()));
}

template <typename T>
void defineNumber(const Definer& define) {
  define("add", [](T a, T b) -> T { return a + b; });
  define("sub", [](T a, T b) -> T { return a - b; });
  define("setp.eq", [](T a, T b) -> Predicate { return a == b; });
  define("setp.ne", [](T a, T b) -> Predicate { return (a < b) | (a > b); });
  define("setp.lt", [](T a, T b) -> Predicate { return a < b; });
  define("setp.le", [](T a, T b) -> Predicate { return a <= b; });
  define("setp.gt", [](T a, T b) -> Predicate { return a > b; });
  define("setp.ge", [](T a, T b) -> Predicate { return a >= b; });
  if constexpr (std::is_signed_v<T>) {
    define("neg", [](T a) -> T { return -a; });
    define("abs", [](T a) -> T { return std::abs(a); });
  }
}

template <typename T>
void defineBitwise(const Definer& define) {
  define("and", [](T a, T b) -> T { return a & b; });
  define("or", [](T a, T b) -> T { return a | b; });
  define("xor", [](T a, T b) -> T { return a ^ b; });
  define("not", [](T a) -> T { return ~a; });
  define("shl", [](T a, uint32_t count) { return shiftLeft(a, count); });
  define("popc", [](T a) -> uint32_t { return std::popcount(a); });
  define("clz", [](T a) -> uint32_t { return std::countl_zero(a); });
  define("bfi", [](T a, T b, uint32_t at, uint32_t n) { return insertField(a, b, at, n); });
  for (const auto& [alias, name] :
       {std::pair{"lo", "lt"}, {"ls", "le"}, {"hi", "gt"}, {"hs", "ge"}})
    define.set["setp." + (alias + define.ending)] = define.set.at("setp." + (name + define.ending));
}

template <typename T, typename Wide>
void defineInteger(InstructionSet& set) {
  const Definer define{set, suffix<T>()};
  defineNumber<T>(define);
  define("mov", [](T a) { return a; });
  define("ld.param", [](T a, uint32_t offset) { return shiftRight(a, 8 * offset); });
  define("selp", [](T a, T b, Predicate p) { return p ? a : b; });
  define("mul.lo", [](T a, T b) -> T { return a * b; });
  define("mul.hi", [](T a, T b) -> T { return Wide{a} * b >> kBits<T>; });
  define("mad.lo", [](T a, T b, T c) -> T { return a * b + c; });
  define("div", [](T a, T b) { return divide(a, b); });
  define("rem", [](T a, T b) -> T { return a - divide(a, b) * b; });
  define("min", [](T a, T b) { return a < b ? a : b; });
  define("max", [](T a, T b) { return a > b ? a : b; });
  define("shr", [](T a, uint32_t count) { return shiftRight(a, count); });
  define("bfe", [](T a, uint32_t at, uint32_t n) { return extractField(a, at, n); });
  if constexpr (sizeof(T) < 8) {
    define("mul.wide", [](T a, T b) -> Wide { return Wide{a} * b; });
    define("mad.wide", [](T a, T b, Wide c) -> Wide { return Wide{a} * b + c; });
  }
  if constexpr (std::is_unsigned_v<T>)
    defineBitwise<T>(define);
}

template <typename T>
void defineFloat(InstructionSet& set) {
  const Definer define{set, suffix<T>()};
  defineNumber<T>(define);
  define("mul", [](T a, T b) { return a * b; });
  define("fma", [](T a, T b, T c) { return std::fma(a, b, c); });
  define("div", [](T a, T b) { return a / b; });
  define("rcp", [](T a) { return 1 / a; });
  define("sqrt", [](T a) { return std::sqrt(a); });
  define("copysign", [](T sign, T a) { return std::copysign(a, sign); });
  define("min", [](T a, T b) { return minimumNumber(a, b); });
  define("max", [](T a, T b) { return maximumNumber(a, b); });
  define("min.NaN", [](T a, T b) { return std::isunordered(a, b) ? a + b : minimumNumber(a, b); });
  define("max.NaN", [](T a, T b) { return std::isunordered(a, b) ? a + b : maximumNumber(a, b); });
  define("setp.equ", [](T a, T b) -> Predicate { return !(a < b) & !(a > b); });
  define("setp.neu", [](T a, T b) -> Predicate { return a != b; });
  define("setp.ltu", [](T a, T b) -> Predicate { return !(a >= b); });
  define("setp.leu", [](T a, T b) -> Predicate { return !(a > b); });
  define("setp.gtu", [](T a, T b) -> Predicate { return !(a <= b); });
  define("setp.geu", [](T a, T b) -> Predicate { return !(a < b); });
  define("setp.num", [](T a, T b) -> Predicate { return !std::isunordered(a, b); });
  define("setp.nan", [](T a, T b) -> Predicate { return std::isunordered(a, b); });
}

template <typename To, typename From>
void defineConversion(InstructionSet& set) {
  const Definer define{set, suffix<To>() + suffix<From>()};
  if constexpr (std::is_integral_v<From> || std::is_floating_point_v<To>)
    define("cvt", [](From a) { return static_cast<To>(a); });
  if constexpr (std::is_floating_point_v<From> && std::is_same_v<To, From>) {
    define("cvt.rzi", [](From a) { return std::trunc(a); });
    define("cvt.rni", [](From a) { return std::nearbyint(a); });
    define("cvt.rmi", [](From a) { return std::floor(a); });
    define("cvt.rpi", [](From a) { return std::ceil(a); });
    define("cvt.sat", [](From a) { return a > 0 ? std::min<From>(a, 1) : 0; });
  } else if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    define("cvt.rzi", [](From a) { return saturate<To>(a); });
    define("cvt.rni", [](From a) { return saturate<To>(std::nearbyint(a)); });
  }
}

template <typename... Types>
void defineConversions(InstructionSet& set) {
  const auto from = [&]<typename From>(From) { (defineConversion<Types, From>(set), ...); };
  (from(Types{}), ...);
}

/// mov.b64 {low, high}, whole
template <typename Half, typename Whole>
void unpack(Warp& warp, const Instruction& instruction) {
  for (unsigned half = 0; half < 2; ++half)
    warp.write<Half>(instruction.operands[half], [&](unsigned lane) {
      return warp.read<Whole>(instruction.operands[2], lane) >> half * kBits<Half>;
    });
}

/// sums[16][8] += a[16][8] * b[8][8], on the elements that `element` finds in their registers. Lane
/// 4g + t holds columns t and t + 4 of a, and 2t and 2t + 1 of the sums, in rows g and g + 8; and
/// rows t and t + 4 of b, in column g.
template <auto element>
void addProducts(const Warp& warp, const Operand* a, const Operand* b, Lanes<double>* sums) {
  const auto widen = [&](Operand source, Lanes<double>& values) {
    for (unsigned lane = 0; lane < kWarpSize; ++lane)
      values[lane] = std::bit_cast<float>(element(warp.read<uint32_t>(source, lane)));
  };
  Lanes<double> left[4], right[2];
  for (unsigned i = 0; i < 4; ++i)
    widen(a[i], left[i]);
  widen(b[0], right[0]);
  widen(b[1], right[1]);

  // Four neighbouring lanes share their rows, and so make a vector.
  using Quad = double __attribute__((vector_size(32)));
  for (unsigned i = 0; i < 4; ++i) {
    Quad rowsOfB[8];
    for (unsigned k = 0; k < 8; ++k) {
      const double* row = &right[k / 4][k % 4 + i % 2 * 4];
      rowsOfB[k] = Quad{row[0], row[8], row[16], row[24]};
    }
    for (unsigned first = 0; first < kWarpSize; first += 4) {
      Quad sum{};
#pragma GCC unroll 8
      for (unsigned k = 0; k < 8; ++k)
        sum += left[k / 4 * 2 + i / 2][first + k % 4] * rowsOfB[k];
      for (unsigned t = 0; t < 4; ++t)
        sums[i][first + t] += sum[t];
    }
  }
}

uint32_t tf32Of(uint32_t bits) {
  return bits & ~0x1fffU;
}

uint32_t lowerBfloat16Of(uint32_t bits) {
  return bits << 16;
}

uint32_t upperBfloat16Of(uint32_t bits) {
  return bits & ~0xffffU;
}

uint32_t roundToBfloat16(uint32_t bits) {
  return bits << 1 > 0xff000000 ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

/// mma, whose registers each hold the given elements.
template <auto... elements>
[[gnu::flatten]] void multiplyTiles(Warp& warp, const Instruction& instruction) {
  const Operand *d = instruction.operands.data(), *a = d + 4, *b = a + 4, *c = b + 2;
  Lanes<double> sums[4];
  for (unsigned i = 0; i < 4; ++i)
    for (unsigned lane = 0; lane < kWarpSize; ++lane)
      sums[i][lane] = warp.read<float>(c[i], lane);
  (addProducts<elements>(warp, a, b, sums), ...);

  constexpr uint64_t kFloatPrecision = ~uint64_t{0} << 29; // Tensor cores round toward zero.
  for (unsigned i = 0; i < 4; ++i)
    warp.write<float>(d[i], [&](unsigned lane) {
      return static_cast<float>(
          std::bit_cast<double>(std::bit_cast<uint64_t>(sums[i][lane]) & kFloatPrecision));
    });
}

} // namespace

void defineArithmetic(InstructionSet& set) {
  defineInteger<int16_t, int32_t>(set);
  defineInteger<int32_t, int64_t>(set);
  defineInteger<int64_t, __int128>(set);
  defineInteger<uint16_t, uint32_t>(set);
  defineInteger<uint32_t, uint64_t>(set);
  defineInteger<uint64_t, unsigned __int128>(set);
  defineFloat<float>(set);
  defineFloat<double>(set);
  defineConversions<int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t, float,
                    double>(set);

  using Word = uint32_t;
  constexpr uint64_t kSharedWindow = uint64_t{0xc} << 52;
  const Definer define{set, ""};
  define("mov.pred", [](Predicate a) { return a; });
  define("not.pred", [](Predicate a) -> Predicate { return !a; });
  define("and.pred", [](Predicate a, Predicate b) -> Predicate { return (a != 0) & (b != 0); });
  define("or.pred", [](Predicate a, Predicate b) { return a | b; });
  define("xor.pred", [](Predicate a, Predicate b) -> Predicate { return !a != !b; });
  define("prmt.u32", [](Word a, Word b, Word selectors) { return permuteBytes(a, b, selectors); });
  define("shf.l.wrap.u32",
         [](Word a, Word b, Word n) -> Word { return join(a, b) << n % 32 >> 32; });
  define("shf.r.wrap.u32", [](Word a, Word b, Word n) -> Word { return join(a, b) >> n % 32; });
  define("shf.l.clamp.u32",
         [](Word a, Word b, Word n) -> Word { return join(a, b) << std::min(n, 32U) >> 32; });
  define("shf.r.clamp.u32",
         [](Word a, Word b, Word n) -> Word { return join(a, b) >> std::min(n, 32U); });
  define("cvt.rna.tf32.f32",
         [](Word a) { return a << 1 > 0xff000000 ? 0x7fffe000 : (a + 0x1000) & ~0x1fffU; });
  define("cvt.bf16x2.f32",
         [](Word a, Word b) { return roundToBfloat16(a) << 16 | roundToBfloat16(b); });
  define("cvta.global.u64", [](uint64_t a) { return a; });
  define("cvta.to.global.u64", [](uint64_t a) { return a; });
  define("cvta.shared.u64", [](uint64_t a) { return a + kSharedWindow; });
  define("cvta.to.shared.u64", [](uint64_t a) { return a - kSharedWindow; });
  define("mov.u32.pack", [](uint16_t low, uint16_t high) { return low | Word{high} << 16; });
  define("mov.u64.pack", [](Word low, Word high) { return join(low, high); });
  set["mov.u32.unpack"] = {unpack<uint16_t, uint32_t>, 3};
  set["mov.u64.unpack"] = {unpack<uint32_t, uint64_t>, 3};
  set["mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32"] = {
      multiplyTiles<lowerBfloat16Of, upperBfloat16Of>, 14, 14, Flow::Collective};
  set["mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32"] = {multiplyTiles<tf32Of>, 14, 14,
                                                               Flow::Collective};
}

} // namespace stand_in

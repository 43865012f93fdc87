#include "frontend/layers/fourier.h"

#include "frontend/layers/axes.h"
#include "frontend/layers/math.h"
#include "frontend/layers/shape.h"
#include "graph/access.h"
#include "graph/sizes.h"
#include "support/error.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <complex>
#include <numbers>

// Here the axis that is transformed is the last but one.
namespace nnc {
namespace {

/// Up to this length, one matrix product costs less than two smaller ones and their transposes.
constexpr int64_t kLongestDirect = 128;

size_t partAxis(Value x) {
  return x->rank() - 1;
}

size_t timeAxis(Value x) {
  return x->rank() - 2;
}

/// exp(-2 pi i step / period). It is exact at the quarter turns, so that sums cancel there.
std::complex<double> rootOfUnity(int64_t step, int64_t period) {
  const int64_t quarters = 4 * (step % period);
  const double rest = static_cast<double>(quarters % period) / static_cast<double>(period);
  std::complex<double> root = std::polar(1.0, -rest * std::numbers::pi / 2);
  for (int64_t quarter = 0; quarter < quarters / period; ++quarter)
    root = {root.imag(), -root.real()};
  return root;
}

/// A complex constant of that shape, whose element at row-major position `n` is `elementAt(n)`.
template <typename ElementAt>
Value complexTable(Value like, const Dims& dims, const ElementAt& elementAt) {
  const Dims withParts = joined(dims, {2});
  std::vector<double> values = newTable(withParts);
  for (int64_t n = 0; n < elementCount(dims); ++n) {
    const std::complex<double> element = elementAt(n);
    values[2 * n] = element.real();
    values[2 * n + 1] = element.imag();
  }
  return constant(*like->graph, toShape(withParts), std::move(values), like->dtype);
}

/// The root of unity for each product of a row and a column.
Value twiddles(Value like, const Extent& rows, const Extent& columns, const Extent& period) {
  if (isFixed({rows, columns, period})) {
    const int64_t width = columns.fixed();
    return complexTable(like, {rows.fixed(), width}, [&](int64_t n) {
      return rootOfUnity((n / width) * (n % width), period.fixed());
    });
  }
  Graph& graph = *like->graph;
  const Value steps =
      iota(graph, {rows, 1, 1}, 0, DType::I64) * iota(graph, {1, columns, 1}, 1, DType::I64);
  const Value reduced = cast(elementwise(Op::Rem, {steps, sizeLike(steps, period)}), like->dtype);
  const Value angle = reduced / sizeLike(like, period) * (-2 * std::numbers::pi);
  return select(iota(graph, {1, 1, 2}, 2, DType::I32), sin(angle), cos(angle));
}

Value realPart(Value z) {
  return slice(z, partAxis(z), 0, 1);
}

Value conjugate(Value z) {
  return z->shape.back() == 1 ? z : z * constant(*z->graph, {2}, {1, -1}, z->dtype);
}

Value timesI(Value z) {
  return stridedSlice(conjugate(z), partAxis(z), 1, 2, -1);
}

/// `x` may be real.
Value times(Value x, Value factor) {
  const Value product = realPart(x) * factor;
  return x->shape.back() == 1 ? product : product + slice(x, partAxis(x), 1, 1) * timesI(factor);
}

Value transform(Value x, const Extent& count);

Value inverseTransform(Value x) {
  const Extent length = x->shape[timeAxis(x)];
  return conjugate(transform(conjugate(x), length)) * (1 / sizeLike(x, length));
}

Value byMatrix(Value x, const Extent& count) {
  const size_t time = timeAxis(x);
  const Extent& length = x->shape[time];
  // What each part of each element adds to each part of each frequency.
  Value matrix = withNewAxes(twiddles(x, length, count, length), 0);
  if (x->shape.back() == 2)
    matrix = concat({matrix, timesI(matrix)}, 0);
  const IndexMap result = variables(2, time);
  const IndexMap terms = variables(2, x->rank());
  return contract(x, joined(variables(time), terms), matrix, joined({terms[1], terms[0]}, result),
                  joined(extentsBetween(x->shape, 0, time), {count, 2}),
                  extentsFrom(x->shape, time));
}

/// Cooley and Tukey's step: the signal as a matrix, transformed along its columns and then its
/// rows.
Value byFactors(Value x, int64_t rows, int64_t columns) {
  const size_t time = timeAxis(x);
  const auto transposed = [&](Value matrix) { return swapAxes(matrix, time, time + 1); };
  const Value ofColumns =
      transform(transposed(regrouped(x, time, time + 1, {rows, columns})), rows);
  const Value turned = times(ofColumns, twiddles(x, columns, rows, rows * columns));
  const Value ofRows = transform(transposed(turned), columns);
  return regrouped(transposed(ofRows), time, time + 2, {rows * columns});
}

/// Bluestein's algorithm: a convolution with a chirp, by transforms of a length that has factors.
Value byChirp(Value x, int64_t length) {
  const auto padded = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(2 * length - 1)));
  const auto chirpAt = [&](int64_t n) { return rootOfUnity(n * n, 2 * length); };
  const Value chirp = complexTable(x, {length}, chirpAt);
  const Value filter = complexTable(x, {padded}, [&](int64_t n) {
    const int64_t distance = std::min(n, padded - n);
    return distance < length ? std::conj(chirpAt(distance)) : 0;
  });
  const Value spectrum = transform(slice(times(x, chirp), timeAxis(x), 0, padded), padded);
  const Value convolved = inverseTransform(times(spectrum, transform(filter, padded)));
  return times(slice(convolved, timeAxis(x), 0, length), chirp);
}

Value transform(Value x, const Extent& count) {
  const Extent& extent = x->shape[timeAxis(x)];
  if (!extent.isFixed() || extent.fixed() <= kLongestDirect)
    return byMatrix(x, count);
  const int64_t length = extent.fixed();
  auto rows = static_cast<int64_t>(std::sqrt(static_cast<double>(length)));
  while (length % rows != 0)
    --rows;
  const Value all = rows == 1 ? byChirp(x, length) : byFactors(x, rows, length / rows);
  return slice(all, timeAxis(x), 0, count);
}

void checkSignal(Value x, size_t axis) {
  if (axis + 1 >= x->rank() || (x->shape.back() != 1 && x->shape.back() != 2))
    fail("cannot transform axis {} of {}: a later, last axis must hold a real part, or a real and "
         "an imaginary part",
         axis, toString(x->shape));
}

} // namespace

Value fourierTransform(Value signal, size_t axis, const Extent& count) {
  checkSignal(signal, axis);
  const size_t time = timeAxis(signal);
  return swapAxes(transform(swapAxes(signal, axis, time), count), axis, time);
}

Value inverseFourierTransform(Value spectrum, size_t axis) {
  checkSignal(spectrum, axis);
  const size_t time = timeAxis(spectrum);
  return swapAxes(inverseTransform(swapAxes(spectrum, axis, time)), axis, time);
}

Value inverseRealFourierTransform(Value spectrum, size_t axis, const Extent& length) {
  checkSignal(spectrum, axis);
  // Each frequency stands for its mirror image too, unless it is its own.
  const Value half = slice(spectrum, axis, 0, floorDiv(length, 2) + 1);
  const Value twice = positionsAlong(half, axis) * 2;
  const Value hasImage = minimum(less(0, twice), less(twice, sizeLike(twice, length)));
  const Value weighted = select(hasImage, half * 2, half);
  return realPart(inverseFourierTransform(slice(weighted, axis, 0, length), axis));
}

Value framesOf(Value signal, size_t axis, const Extent& length, int64_t step) {
  const Extent& extent = signal->shape[axis];
  if (step < 1 || !requireAtMost(*signal->graph, length, extent))
    fail("cannot cut frames of {}, {} apart, from axis {} of {}", toString(length), step, axis,
         toString(signal->shape));
  const Shape frames = {floorDiv(extent - length, step) + 1, length};
  IndexMap map = joined(variables(axis), variables(signal->rank() - axis, axis + 1));
  map[axis] = map[axis] + Affine::variable(axis) * step;
  return view(signal,
              joined(joined(extentsBetween(signal->shape, 0, axis), frames),
                     extentsFrom(signal->shape, axis + 1)),
              map);
}

} // namespace nnc

// Fourier transforms and their windows.

#include "frontend/layers/axes.h"
#include "frontend/layers/fourier.h"
#include "frontend/layers/math.h"
#include "frontend/onnx/operators.h"
#include "support/error.h"

#include <array>
#include <numbers>

namespace nnc::onnx {
namespace {

Extent lengthInput(Call& call, size_t index) {
  const Extents extents = call.extents(index);
  if (extents.size() != 1)
    fail("expected one length, but there are {}", extents.size());
  return extents.front();
}

Extent frequencyCount(const Extent& length, bool isOneSided) {
  return isOneSided ? floorDiv(length, 2) + 1 : length;
}

void dft(Call& call) {
  const Value x = call.input(0);
  const int64_t defaultAxis = call.opset() < 20 ? call.integer("axis", 1) : -2;
  const size_t axis =
      axisIn(x->rank(), call.hasInput(2) ? wholeNumber(call.knownScalar(2)) : defaultAxis);
  const bool isInverse = call.flag("inverse");
  const bool isOneSided = call.flag("onesided");
  const Extent whole = isInverse && isOneSided ? (x->shape[axis] - 1) * 2 : x->shape[axis];
  const Extent length = call.hasInput(1) ? lengthInput(call, 1) : whole;
  if (isInverse && isOneSided)
    return call.yield(inverseRealFourierTransform(x, axis, length));
  const Value signal = slice(x, axis, 0, length);
  call.yield(isInverse ? inverseFourierTransform(signal, axis)
                       : fourierTransform(signal, axis, frequencyCount(length, isOneSided)));
}

void stft(Call& call) {
  const Value given = call.input(0);
  if (given->rank() != 2 && given->rank() != 3)
    fail("expected a signal of shape [batch, time, 1 or 2], but it is {}", toString(given->shape));
  const Value signal = withNewAxes(given, given->rank(), 3 - given->rank());
  const int64_t step = wholeNumber(call.knownScalar(1));
  const Value window = call.optionalInput(2, Use::Fixed);
  Extent length = window ? productOf(window->shape) : signal->shape[1];
  if (call.hasInput(3))
    length = lengthInput(call, 3);
  Value frames = framesOf(signal, 1, length, step);
  if (window)
    frames = frames * withNewAxes(conformed(window, {length}), 1);
  call.yield(fourierTransform(frames, 2, frequencyCount(length, call.integer("onesided", 1) != 0)));
}

/// The sum of each coefficient times the cosine with that many periods in the window.
void cosineWindow(Call& call, std::initializer_list<double> coefficients) {
  const Extent size = lengthInput(call, 0);
  const DType type = call.typeAttribute("output_datatype", DType::F32);
  const Value position = iota(call.graph(), {size}, 0, type == DType::F64 ? type : DType::F32);
  const Value turns =
      position / sizeLike(position, size - (call.integer("periodic", 1) != 0 ? 0 : 1));
  Value sum = scalarLike(turns, 0);
  double periods = 0;
  for (const double coefficient : coefficients)
    sum = sum + cos(turns * (2 * std::numbers::pi * periods++)) * coefficient;
  call.yield(Tensor(cast(sum, type)));
}

void hammingWindow(Call& call) {
  if (call.opset() < 29)
    cosineWindow(call, {25.0 / 46, -21.0 / 46});
  else
    cosineWindow(call, {call.number("alpha", 0.54), -call.number("beta", 0.46)});
}

constexpr std::string_view kWindow = "output_datatype periodic";

constexpr std::array kOperators = std::to_array<Operator>({
    {"BlackmanWindow", [](Call& call) { cosineWindow(call, {0.42, -0.5, 0.08}); }, kWindow},
    {"DFT", dft, "axis inverse onesided"},
    {"HammingWindow", hammingWindow, "alpha beta output_datatype periodic"},
    {"HannWindow", [](Call& call) { cosineWindow(call, {0.5, -0.5}); }, kWindow},
    {"STFT", stft, "onesided"},
});

} // namespace

std::span<const Operator> signalOperators() {
  return kOperators;
}

} // namespace nnc::onnx

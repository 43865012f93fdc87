#pragma once

#include "loops/kernel_builder.h"

namespace nnc::loops {

/// A register that can stand in a formula.
struct Vector {
  KernelBuilder* builder;
  Register value;

  DType dtype() const { return builder->typeOf(value); }
  Vector number(Number x) const { return {builder, builder->constant(x, dtype())}; }

  Vector apply(Opcode opcode) const { return {builder, builder->compute(opcode, {value})}; }
  Vector apply(Opcode opcode, Vector other) const {
    return {builder, builder->compute(opcode, {value, other.value})};
  }
  Vector apply(Opcode opcode, Number other) const { return apply(opcode, number(other)); }

  Vector as(DType type) const { return changed(Opcode::Convert, type); }
  Vector bitsAs(DType type) const { return changed(Opcode::Reinterpret, type); }

  /// A copy that `assign` may change.
  Vector accumulator() const { return {builder, builder->accumulator(value)}; }
  void assign(Vector other) const { builder->update(value, Opcode::Copy, {other.value}); }

private:
  Vector changed(Opcode opcode, DType type) const {
    return type == dtype() ? *this : Vector{builder, builder->compute(opcode, {value}, type)};
  }
};

inline Vector mulAdd(Vector a, Vector b, Vector c) {
  return {a.builder, a.builder->compute(Opcode::MulAdd, {a.value, b.value, c.value})};
}

inline Vector select(Vector condition, Vector a, Vector b) {
  return {a.builder, a.builder->compute(Opcode::Select, {condition.value, a.value, b.value})};
}

} // namespace nnc::loops

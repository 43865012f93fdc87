#include "loops/gpu/warp_product.h"

#include "graph/access.h"

#include <cmath>
#include <limits>
#include <span>

namespace nnc::loops::gpu {
namespace {

constexpr int kTf32Digits = 11;

/// Veltkamp's split: the value rounded to tf32.
Register leadingBits(KernelBuilder& builder, Register value) {
  const double shift = std::ldexp(1, std::numeric_limits<float>::digits - kTf32Digits);
  const Register scaled = builder.compute(Opcode::Mul, {value, builder.constant(shift + 1)});
  return builder.compute(Opcode::MulAdd, {value, builder.constant(-shift), scaled});
}

Register remainingBits(KernelBuilder& builder, Register value) {
  return builder.compute(Opcode::Sub, {value, leadingBits(builder, value)});
}

Register allBits(KernelBuilder& /*builder*/, Register value) {
  return value;
}

using Part = Register (*)(KernelBuilder&, Register);

/// The instructions for two of a lane's rows and one slot of columns.
struct MatrixTile {
  KernelBuilder& builder;
  MatrixInstruction instruction;
  const std::vector<Register>& upper;
  const std::vector<Register>& lower;
  const std::vector<Register>& column;

  std::vector<Register> add(Precision precision, std::vector<Register> sums) const {
    if (precision == Precision::F32)
      return addExactly(std::move(sums));
    const Part part = precision == Precision::TF32 ? leadingBits : allBits;
    return addParts(part, part, std::move(sums));
  }

private:
  std::vector<Register> addParts(Part ofRows, Part ofColumn, std::vector<Register> sums) const {
    // A lane gives an instruction two runs of terms from each of its rows and columns.
    const auto run = static_cast<size_t>(instruction.terms / 8);
    for (size_t first = 0; first < column.size(); first += 2 * run) {
      std::vector<Register> left;
      std::vector<Register> right;
      for (const size_t start : {first, first + run}) {
        for (const auto* row : {&upper, &lower})
          for (const Register value : std::span(*row).subspan(start, run))
            left.push_back(ofRows(builder, value));
        for (const Register value : std::span(column).subspan(start, run))
          right.push_back(ofColumn(builder, value));
      }
      sums = builder.dot(instruction, left, right, sums);
    }
    return sums;
  }

  /// A tensor core rounds its sums towards zero, which would bias a long one. So it gets only the
  /// terms of this slice, the small ones first.
  std::vector<Register> addExactly(std::vector<Register> sums) const {
    std::vector<Register> slice(sums.size(), builder.constant(0));
    slice = addParts(remainingBits, leadingBits, slice);
    slice = addParts(leadingBits, remainingBits, slice);
    slice = addParts(leadingBits, leadingBits, slice);
    for (size_t i = 0; i < sums.size(); ++i)
      sums[i] = builder.compute(Opcode::Add, {sums[i], slice[i]});
    return sums;
  }
};

} // namespace

std::vector<Register> multiplySlice(KernelBuilder& builder, const Fragments& rows,
                                    const Fragments& columns, std::vector<Register> sums,
                                    const Gpu& gpu) {
  const size_t perRow = 2 * columns.size();
  for (size_t row = 0; row < rows.size(); row += 2) {
    for (size_t slot = 0; slot < columns.size(); ++slot) {
      const size_t first = row * perRow + 2 * slot;
      const Axes places{first, first + 1, first + perRow, first + perRow + 1};
      const MatrixTile tile{builder, gpu.matrixInstruction(), rows[row], rows[row + 1],
                            columns[slot]};
      const std::vector<Register> next = tile.add(gpu.precision, pick(sums, places));
      for (size_t i = 0; i < places.size(); ++i)
        sums[places[i]] = next[i];
    }
  }
  return sums;
}

} // namespace nnc::loops::gpu

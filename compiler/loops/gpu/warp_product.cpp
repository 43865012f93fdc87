#include "loops/gpu/warp_product.h"

#include "graph/access.h"

#include <cmath>
#include <limits>

namespace nnc::loops::gpu {
namespace {

/// Veltkamp's split: the value rounded to as many bits as a tensor core takes.
Register leadingBits(KernelBuilder& builder, Register value) {
  const double shift =
      std::ldexp(1, std::numeric_limits<float>::digits - Gpu::kTensorCore.significantBits);
  const Register scaled = builder.compute(Opcode::Mul, {value, builder.constant(shift + 1)});
  return builder.compute(Opcode::MulAdd, {value, builder.constant(-shift), scaled});
}

Register remainingBits(KernelBuilder& builder, Register value) {
  return builder.compute(Opcode::Sub, {value, leadingBits(builder, value)});
}

using Part = Register (*)(KernelBuilder&, Register);

/// The instructions for two of a lane's rows and one slot of columns.
struct MatrixTile {
  KernelBuilder& builder;
  const std::vector<Register>& upper;
  const std::vector<Register>& lower;
  const std::vector<Register>& column;

  std::vector<Register> add(Part ofRows, Part ofColumn, std::vector<Register> sums) const {
    for (size_t term = 0; term < column.size(); term += 2) {
      std::vector<Register> left{upper[term], lower[term], upper[term + 1], lower[term + 1]};
      std::vector<Register> right{column[term], column[term + 1]};
      for (Register& value : left)
        value = ofRows(builder, value);
      for (Register& value : right)
        value = ofColumn(builder, value);
      sums = builder.dot(left, right, sums);
    }
    return sums;
  }

  /// A tensor core rounds its sums towards zero, which would bias a long one. So it gets only the
  /// terms of this slice, the small ones first.
  std::vector<Register> addExactly(std::vector<Register> sums) const {
    std::vector<Register> slice(sums.size(), builder.constant(0));
    slice = add(remainingBits, leadingBits, slice);
    slice = add(leadingBits, remainingBits, slice);
    slice = add(leadingBits, leadingBits, slice);
    for (size_t i = 0; i < sums.size(); ++i)
      sums[i] = builder.compute(Opcode::Add, {sums[i], slice[i]});
    return sums;
  }
};

} // namespace

std::vector<Register> multiplySlice(KernelBuilder& builder, const Fragments& rows,
                                    const Fragments& columns, std::vector<Register> sums,
                                    Precision precision) {
  const size_t perRow = 2 * columns.size();
  for (size_t row = 0; row < rows.size(); row += 2) {
    for (size_t slot = 0; slot < columns.size(); ++slot) {
      const size_t first = row * perRow + 2 * slot;
      const Axes places{first, first + 1, first + perRow, first + perRow + 1};
      const MatrixTile tile{builder, rows[row], rows[row + 1], columns[slot]};
      const std::vector<Register> next =
          precision == Precision::F32 ? tile.addExactly(pick(sums, places))
                                      : tile.add(leadingBits, leadingBits, pick(sums, places));
      for (size_t i = 0; i < places.size(); ++i)
        sums[places[i]] = next[i];
    }
  }
  return sums;
}

} // namespace nnc::loops::gpu

#include "loops/table_index.h"

#include "loops/formula.h"

namespace nnc::loops {

TableIndex tableIndex(KernelBuilder& builder, Register index, const IndexSpan& rows) {
  // Without a sign, an index before the start is beyond any count.
  const DType wide = bytesOf(builder.typeOf(index)) <= 4 ? DType::U32 : DType::U64;
  const Vector row = Vector{&builder, index}.as(wide);
  const Vector offset = row.apply(Opcode::Sub, {&builder, builder.indexValue(rows.start, wide)});
  const Vector isInside =
      offset.apply(Opcode::Less, {&builder, builder.indexValue(rows.count, wide)});
  return {isInside.value, select(isInside, row, row.number(0)).as(DType::I32).value};
}

} // namespace nnc::loops

#pragma once

#include "loops/kernel_builder.h"
#include "schedule/stage.h"

namespace nnc::loops {

/// An index that came from data, made safe to use.
struct TableIndex {
  Register isInside;
  /// As I32, and 0 where it is outside.
  Register value;
};

/// `index` has any integer type.
TableIndex tableIndex(KernelBuilder& builder, Register index, const IndexSpan& rows);

} // namespace nnc::loops

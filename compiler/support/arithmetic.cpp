#include "support/arithmetic.h"

#include "support/error.h"

namespace nnc {

void failOverflow() {
  fail("the model's sizes, strides and padding give an index past the limit of 64 bits");
}

} // namespace nnc

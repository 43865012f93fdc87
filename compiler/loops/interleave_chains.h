#pragma once

#include "loops/kernel.h"

namespace nnc::loops {

/// Where each vector of a tile goes through a long chain of dependent instructions, as for `exp`,
/// lets a few vectors take each step together. A CPU looks too few instructions ahead to overlap
/// the chains by itself.
void interleaveChains(Kernel& kernel);

} // namespace nnc::loops

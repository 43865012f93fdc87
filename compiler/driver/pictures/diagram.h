#pragma once

#include "loops/program.h"

namespace nnc {

/// A fused graph in Graphviz's language: a box for each kernel, which lists the layers that it
/// computes. Weights are left out.
std::string drawKernels(const Graph& fused, const loops::Program& program);

} // namespace nnc

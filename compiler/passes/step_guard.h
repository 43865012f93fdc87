#pragma once

#include "graph/graph.h"

/// The functions of `nnc_gpu` (see <nnc/abi.h>) with which a GPU rejects a step by itself, for
/// `size` floats of statistics. They follow the conventions of optimizer.h.
namespace nnc {

/// The input that lies within the first argument, and not at its start.
inline constexpr const char* kStatisticsName = "statistics";

/// Input: "statistics". Result, unless there are none: "saved".
Graph saveStatisticsGraph(int64_t size);

/// Inputs: "statistics", "saved", "loss", "sum_of_squares", "settings".
/// Results: "rates", "report" and, unless there are none, "statistics".
Graph guardGraph(int64_t size);

} // namespace nnc

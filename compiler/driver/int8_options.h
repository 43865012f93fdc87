#pragma once

#include "driver/command_line.h"
#include "graph/graph.h"

/// `--precision int8 --calibrate PATH`.
namespace nnc {

inline constexpr Option kCalibrate{"--calibrate", "PATH",
                                   "samples for --precision int8, once for each input", true};
/// Takes the place of --calibrate with what `quantizeIfAsked` has returned, so that the Python
/// package calibrates only once.
inline constexpr Option kCalibrated{"--calibrated", "TEXT", ""};

bool asksForInt8(const Arguments& arguments);

/// Throws UsageError for `--precision int8`.
void refuseInt8InTraining(const Arguments& arguments);

/// Throws UsageError if the options do not go together.
void checkInt8Options(const Arguments& arguments, bool usesGpu);

/// With `--precision int8`, calibrates and quantises the model, reports on standard error, and
/// returns what was measured, as text.
std::string quantizeIfAsked(const Arguments& arguments, Graph& model);

} // namespace nnc

#pragma once

#include "driver/prediction_writer.h"

namespace nnc {

/// A PNG file with the class of each pixel. If `path` ends in a slash, it is a folder that gets a
/// file for each sample, named as that is within `inputs[0]`. Else it is the only sample's file.
std::unique_ptr<PredictionWriter> maskWriter(OutputPrinter output, const std::string& path,
                                             std::span<const std::string> inputs);

} // namespace nnc

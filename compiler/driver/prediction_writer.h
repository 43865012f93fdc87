#pragma once

#include "driver/output_printer.h"

#include <memory>

namespace nnc {

/// Writes a model's outputs sample by sample, each beside the place that its input came from.
class PredictionWriter {
public:
  virtual ~PredictionWriter() = default;

  /// `outputs` has the sample's elements of each output.
  virtual void add(const std::string& origin, std::span<const void* const> outputs) = 0;
  /// After the last sample.
  virtual void commit() {}
};

using OutputPrinters = std::vector<OutputPrinter>;

/// A line on standard output for each sample and output.
std::unique_ptr<PredictionWriter> textWriter(OutputPrinters outputs);

/// An array on standard output, with an object for each sample.
std::unique_ptr<PredictionWriter> jsonWriter(OutputPrinters outputs);

/// A table with a row for each sample, in which no text is a formula to a spreadsheet.
std::unique_ptr<PredictionWriter> csvWriter(OutputPrinters outputs, const std::string& path);

} // namespace nnc

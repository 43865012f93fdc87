#pragma once

#include "data/file.h"

#include <string>
#include <vector>

namespace nnc::data {

/// How a CSV file is written.
struct CsvLayout {
  char separator = ',';
  size_t rowsAboveData = 0; ///< Titles and the header.
  size_t width = 0;
  std::vector<std::string> header; ///< Empty if there is none.
  /// Whether a row of empty cells above the last row is a sample, whose values are all missing.
  bool keepsEmptyRows = false;
};

/// Works the layout out from the first rows. Fails if they leave it in doubt.
CsvLayout detectLayout(const File& file);

} // namespace nnc::data

#pragma once

#include "data/csv_layout.h"
#include "data/csv_number.h"
#include "data/rounding_loss.h"
#include "data/spool.h"
#include "data/vocabulary.h"

#include <span>

namespace nnc::data {

inline constexpr size_t kMaxWordsInColumn = 100'000;

/// What one pass over a CSV file learns of a column.
struct ColumnSummary {
  /// A cell to show in a message. Its line is 0 if there is no such cell.
  struct Example {
    size_t line = 0;
    std::string text;
  };

  struct MarkUse {
    Example first;
    size_t certainLine = 0; ///< The first on which the mark cannot separate thousands, or 0.
  };

  size_t numbers = 0;
  /// Neither numbers nor missing.
  size_t words = 0;
  /// Missing, but not empty.
  size_t missingMarks = 0;
  Example firstWord;
  Example firstMissing;
  Example firstLarge;
  RoundingLoss rounding;
  MarkUse points;
  MarkUse commas;

  /// Whether the cells are stored as indices of `spellings` rather than as numbers.
  bool isSpelled = false;
  std::vector<Spelling> spellings;
  /// Where the column got too many spellings and dropped them, or 0.
  size_t overflowLine = 0;

  /// Among words, NA is one more.
  bool holdsWords() const { return words > 0 && words + missingMarks > numbers; }
};

/// The cells of a CSV file, parsed into a float each. They may be larger than memory.
class CsvCells {
public:
  /// Spells out the columns that are set in `spelled`, or if that is empty, those that start with a
  /// word. Elsewhere, a cell that is not a number is NaN.
  /// Fails unless there are rows, all of the layout's width.
  CsvCells(const File& file, const CsvLayout& layout, const std::vector<bool>& spelled);

  const std::vector<ColumnSummary>& columns() const { return columns_; }
  size_t rowCount() const { return bytes_.size() / rowBytes(); }
  const float* row(size_t index) const;
  size_t line(size_t index) const;

private:
  /// A row is stored as its line number, then its cells.
  size_t rowBytes() const { return sizeof(size_t) + columns_.size() * sizeof(float); }

  std::vector<ColumnSummary> columns_;
  Spool spool_;
  std::string_view bytes_;
};

} // namespace nnc::data

#pragma once

#include "data/csv_cells.h"
#include "data/names.h"
#include "data/source.h"

#include <functional>

namespace nnc::data {

/// The named columns of a CSV file.
class Table {
public:
  /// A file without a header that is as wide as `trainedHeader` takes its names from that.
  Table(File file, const std::vector<std::string>& trainedHeader, bool keepsEmptyRows);

  const std::string& path() const { return file_.path; }
  bool hasHeader() const { return !layout_.header.empty(); }
  /// Whether the names stand in the file itself.
  bool hasOwnHeader() const { return hasOwnHeader_; }
  size_t rowCount() const { return cells_->rowCount(); }
  /// Without a header, a column's name is its position, from 1.
  const std::vector<std::string>& names() const { return names_; }
  /// By name or, unless some name is a number, by position among the named columns.
  std::optional<size_t> find(std::string_view name) const;
  /// The same, for a column that must exist.
  size_t at(std::string_view name) const;
  /// Fails if another column has the same name, since a saved name must find its column again.
  const std::string& uniqueName(size_t column) const { return names_[at(names_[column])]; }
  /// Leaves out columns with an empty name, such as the index that pandas writes.
  const std::vector<size_t>& namedColumns() const { return namedColumns_; }
  bool holdsOnlyNumbers(size_t column) const { return summary(column).words == 0; }
  Numbering numberingOf(size_t column) const;

  /// Visits the text of each row with content, and gives its number among all rows.
  void
  forEachRow(const std::function<void(size_t, std::span<const std::string_view>)>& visit) const;
  std::string originOf(size_t row) const;
  /// From now on, sample `i` is row `rows[i]`, and the column that decided this is no input or
  /// label unless it is asked for.
  void reorder(std::vector<size_t> rows, size_t key);

  /// Gives each column that holds more words than numbers its words, in bytewise order.
  std::vector<Column> describe(std::span<const size_t> columns, LetterCase letterCase);
  /// Fails if float32 would lose the differences among a column's numbers.
  void checkRounding(std::span<const size_t> columns) const;

  /// Words are one-hot in an input, and an index in a label. Only an imputed input may have missing
  /// numbers, which are NaN.
  enum class Use { Label, Input, ImputedInput };
  /// The values of `columns`, which `meanings` describe.
  SourcePtr read(std::span<const size_t> columns, std::span<const Column> meanings, Use use);

private:
  const ColumnSummary& summary(size_t column) const { return cells_->columns()[column]; }
  void nameColumns();
  void requireSpellings(std::span<const size_t> columns, std::span<const size_t> numbers);
  std::vector<float> wordIndices(size_t column, const Column& meaning) const;
  void checkNumbers(std::span<const size_t> columns, Use use) const;
  std::string place(size_t line, size_t column) const;
  [[noreturn]] void reject(size_t line, size_t column, const std::string& cell,
                           std::string_view complaint) const;

  File file_;
  CsvLayout layout_;
  std::shared_ptr<const CsvCells> cells_;
  std::vector<std::string> names_;
  std::vector<size_t> namedColumns_;
  std::unordered_multimap<std::string, size_t> byName_;
  std::unordered_multimap<std::string, size_t> byFoldedName_;
  bool hasPositions_ = true;
  bool hasOwnHeader_ = false;
  /// Empty for the order of the file.
  std::vector<size_t> order_;
};

} // namespace nnc::data

#include "data/csv_cells.h"

#include "data/csv_reader.h"
#include "data/error.h"

#include <cstring>
#include <limits>

namespace nnc::data {
namespace {

constexpr size_t kMaxWordsInFile = 5'000'000;

void noteFirst(ColumnSummary::Example& example, std::string_view cell, size_t line) {
  if (example.line == 0)
    example = {line, std::string(cell)};
}

/// Gives NaN for a cell that is not a number. `lastLarge` follows the large numbers along a row.
float tally(ColumnSummary& column, std::string_view cell, size_t line, double& lastLarge) {
  const std::optional<Number> number = parseNumber(cell);
  if (!number) {
    const bool missing = isMissing(cell);
    (missing ? column.missingMarks : column.words) += cell.empty() ? 0 : 1;
    noteFirst(missing ? column.firstMissing : column.firstWord, cell, line);
    return std::numeric_limits<float>::quiet_NaN();
  }
  column.rounding.add(number->value, lastLarge);
  if (RoundingLoss::isLarge(number->value)) {
    noteFirst(column.firstLarge, cell, line);
    lastLarge = number->value;
  }
  ++column.numbers;
  if (number->mark != DecimalMark::None) {
    auto& use = number->mark == DecimalMark::Point ? column.points : column.commas;
    noteFirst(use.first, cell, line);
    if (use.certainLine == 0 && !number->isAmbiguous)
      use.certainLine = line;
  }
  return static_cast<float>(number->value);
}

/// Numbers the different spellings in each column.
class Speller {
public:
  explicit Speller(std::span<ColumnSummary> columns)
      : columns_(columns), indices_(columns.size()) {}

  size_t total() const { return total_; }

  size_t indexOf(size_t column, std::string_view cell, size_t line) {
    ColumnSummary& summary = columns_[column];
    WordIndex& indices = indices_[column];
    if (summary.overflowLine != 0)
      return 0;
    if (const auto known = indices.find(cell); known != indices.end()) {
      ++summary.spellings[known->second].count;
      return known->second;
    }
    // Free text is no fault until its column is used.
    if (indices.size() == kMaxWordsInColumn) {
      total_ -= indices.size();
      summary.overflowLine = line;
      summary.spellings = std::vector<Spelling>();
      indices = WordIndex();
      return 0;
    }
    ++total_;
    summary.spellings.push_back({std::string(cell), 1, line});
    return indices.emplace(cell, indices.size()).first->second;
  }

private:
  std::span<ColumnSummary> columns_;
  std::vector<WordIndex> indices_;
  size_t total_ = 0;
};

void checkWidth(const CsvReader& reader, size_t width, const std::string& path) {
  const bool isLong = reader.width() > width;
  if (isLong || reader.cells().size() < width)
    fail("{}: line {}: the row starting {} has {}, but the table has {}{}", path, reader.line(),
         quote(reader.cells()[0]), counted(reader.width(), "cell"), counted(width, "column"),
         isLong ? "; a cell that contains the separator needs quotes" : "");
}

} // namespace

CsvCells::CsvCells(const File& file, const CsvLayout& layout, const std::vector<bool>& spelled)
    : columns_(layout.width) {
  CsvReader reader(file.bytes, layout.separator);
  Speller speller(columns_);
  std::vector<float> values(layout.width);
  const auto addRow = [&](std::span<const std::string_view> cells, size_t line) {
    double lastLarge = 0;
    for (size_t i = 0; i < layout.width; ++i) {
      ColumnSummary& column = columns_[i];
      values[i] = tally(column, cells[i], line, lastLarge);
      if (spool_.size() == 0)
        column.isSpelled = spelled.empty() ? column.words > 0 : spelled[i];
      if (column.isSpelled)
        values[i] = static_cast<float>(speller.indexOf(i, cells[i], line));
    }
    if (speller.total() > kMaxWordsInFile)
      fail("{}: line {}: the columns have more than {} different words in all", file.path, line,
           kMaxWordsInFile);
    spool_.append(&line, sizeof line);
    spool_.append(values.data(), values.size() * sizeof(float));
  };

  const std::vector<std::string_view> emptyCells(layout.width);
  for (size_t row = 0; reader.next(); ++row) {
    if (row < layout.rowsAboveData)
      continue;
    // With one column, a row has no separator to tell it from a blank line.
    for (const auto& [line, cells] : reader.emptyRows())
      if (layout.keepsEmptyRows && (cells > 1 || layout.width == 1))
        addRow(emptyCells, line);
    checkWidth(reader, layout.width, file.path);
    addRow(reader.cells(), reader.line());
  }
  file.requireUnchanged();
  if (reader.fault() != nullptr)
    fail("{}: line {}: {}", file.path, reader.line(), reader.fault());
  bytes_ = spool_.map();
  if (bytes_.empty())
    fail("{} has no rows of data", file.path);
}

const float* CsvCells::row(size_t index) const {
  return reinterpret_cast<const float*>(&bytes_[index * rowBytes() + sizeof(size_t)]);
}

size_t CsvCells::line(size_t index) const {
  size_t line = 0;
  std::memcpy(&line, &bytes_[index * rowBytes()], sizeof line);
  return line;
}

} // namespace nnc::data

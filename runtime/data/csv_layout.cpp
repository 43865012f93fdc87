#include "data/csv_layout.h"

#include "data/csv_number.h"
#include "data/csv_reader.h"
#include "data/error.h"
#include "data/vocabulary.h"

#include <algorithm>
#include <map>

namespace nnc::data {
namespace {

using Row = std::vector<std::string>;

/// The first rows of a file, split at one separator.
struct Preview {
  char separator;
  std::vector<Row> rows;
  size_t commonWidth = 0;
  size_t commonRows = 0; ///< How many rows have the common width.
};

Preview preview(std::string_view text, char separator) {
  constexpr size_t kMaxRows = 1000;
  constexpr size_t kMaxCells = 100'000;
  constexpr size_t kMinRows = 10;
  Preview result{separator};
  std::map<size_t, size_t> rowsByWidth;
  size_t cellCount = 0;
  CsvReader reader(text, separator);
  while (result.rows.size() < (cellCount < kMaxCells ? kMaxRows : kMinRows) && reader.next()) {
    const auto cells = reader.cells().first(reader.width());
    result.rows.emplace_back(cells.begin(), cells.end());
    ++rowsByWidth[cells.size()];
    cellCount += cells.size();
  }
  for (const auto& [width, rows] : rowsByWidth)
    if (rows >= result.commonRows) {
      result.commonWidth = width;
      result.commonRows = rows;
    }
  return result;
}

/// The separator that splits the most rows evenly. The comma loses a tie, since it also turns up
/// within numbers.
Preview bestPreview(std::string_view text) {
  Preview best = preview(text, ',');
  for (const char separator : {';', '\t'}) {
    Preview other = preview(text, separator);
    if (other.commonWidth > 1 && (best.commonWidth <= 1 || other.commonRows >= best.commonRows))
      best = std::move(other);
  }
  return best;
}

/// What stands for a number that is missing or went wrong.
bool isGap(std::string_view cell) {
  constexpr std::string_view kGaps[] = {"-",       "inf",     "-inf",  "none", "infinity",
                                        "#div/0!", "#value!", "#num!", "#ref!"};
  return isMissing(cell) || std::ranges::count(kGaps, fold(cell)) != 0;
}

/// Whether `cells` are 0, 1, 2 and so on, which is how pandas names the columns of an array.
bool countsFromZero(std::span<const std::string> cells) {
  for (size_t i = 0; i < cells.size(); ++i)
    if (cells[i] != std::to_string(i))
      return false;
  return true;
}

/// How the cells of a first row compare with those below them.
struct FirstRow {
  size_t wordsAboveNumbers = 0;
  bool hasRecurringWord = false;
  std::vector<double> numbers;
};

FirstRow examine(const Row& first, std::span<const Row> below) {
  FirstRow result;
  for (size_t column = 0; column < first.size(); ++column) {
    if (const auto number = parseNumber(first[column])) {
      result.numbers.push_back(number->value);
      continue;
    }
    const std::string folded = fold(first[column]);
    size_t numbersBelow = 0;
    for (const Row& row : below)
      if (column < row.size() && parseNumber(row[column]))
        ++numbersBelow;
      else if (column < row.size() && fold(row[column]) == folded)
        result.hasRecurringWord = true;
    if (2 * numbersBelow > below.size() && !isGap(folded))
      ++result.wordsAboveNumbers;
  }
  return result;
}

bool isHeader(const Row& first, std::span<const Row> below) {
  if (first[0].empty() && countsFromZero(std::span(first).subspan(1)))
    return true;
  const auto [wordsAboveNumbers, hasRecurringWord, numbers] = examine(first, below);
  if (numbers.empty())
    return wordsAboveNumbers > 0 || !hasRecurringWord;
  // Numbers that are names, such as years or wavelengths, are few or in order. Otherwise this is a
  // row of data with a bad cell.
  const bool inOrder = std::ranges::adjacent_find(numbers, std::greater_equal()) == numbers.end() ||
                       std::ranges::adjacent_find(numbers, std::less_equal()) == numbers.end();
  return wordsAboveNumbers >= numbers.size() || (wordsAboveNumbers > 0 && inOrder);
}

/// Whether the numbers of a row go up in equal steps from 100 or more, as years and wavelengths do.
/// Any two numbers have equal steps, so those must be neighbours.
bool hasSeries(const Row& row) {
  constexpr double kLeastStart = 100;
  const std::vector<double> numbers = examine(row, {}).numbers;
  if (numbers.size() < 2 || numbers[0] < kLeastStart)
    return false;
  const double step = numbers.size() == 2 ? 1 : numbers[1] - numbers[0];
  const auto isOtherStep = [&](double a, double b) { return b - a != step; };
  return step > 0 && std::ranges::adjacent_find(numbers, isOtherStep) == numbers.end();
}

/// In `country,2019,2020`, the word stands above other words and so proves nothing.
bool mayBeHeaderOfSeries(const Row& first, std::span<const Row> below) {
  const FirstRow cells = examine(first, below);
  return cells.numbers.size() < first.size() && !cells.hasRecurringWord && !below.empty() &&
         hasSeries(first) && std::ranges::none_of(below, hasSeries);
}

/// A short row above a table without a header could be its header, or a row that lacks a cell.
/// Above two columns even a single cell could: the name of one column with decimal commas.
bool isSurelyTitle(const Row& row, size_t width) {
  return row.size() == 1 && width > 2;
}

} // namespace

CsvLayout detectLayout(const File& file) {
  const Preview best = bestPreview(file.bytes);
  const std::span<const Row> rows = best.rows;
  if (rows.empty())
    return {.separator = best.separator};
  size_t top = 0;
  while (rows[top].size() < best.commonWidth && !parseNumber(rows[top][0]))
    ++top;

  const Row& first = rows[top];
  if (isHeader(first, rows.subspan(top + 1)))
    return {best.separator, top + 1, first.size(), first};
  if (top > 0 && !isSurelyTitle(rows[top - 1], best.commonWidth))
    fail("{}: the row starting {} has {}, but the rows below it have {}; is a name missing, or "
         "does a cell contain the separator?",
         file.path, quote(rows[top - 1][0]), counted(rows[top - 1].size(), "cell"),
         best.commonWidth);
  if (first.size() > 2 && rows.size() > top + 1 && countsFromZero(first))
    fail("{} starts with the row 0, 1, 2 and so on, which may be data or the header that pandas "
         "writes; give the columns names that are not numbers",
         file.path);
  if (mayBeHeaderOfSeries(first, rows.subspan(top + 1)))
    fail("{} starts with the row {}, which may be data or a header; give the columns names that "
         "are not numbers",
         file.path, listWords(first));
  return {best.separator, top, best.commonWidth};
}

} // namespace nnc::data

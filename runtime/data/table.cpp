#include "data/table.h"

#include "data/csv_reader.h"
#include "data/error.h"

#include <algorithm>
#include <cmath>

namespace nnc::data {
namespace {

/// How a stored cell becomes values.
struct Field {
  size_t column;
  /// For a column of words, the word that each spelling stands for.
  std::vector<float> wordIndices;
  size_t oneHotWidth = 0;
};

class Rows : public Source {
public:
  Rows(std::string path, std::shared_ptr<const CsvCells> cells, std::vector<Field> fields,
       std::vector<size_t> order)
      : path_(std::move(path)), cells_(std::move(cells)), fields_(std::move(fields)),
        order_(std::move(order)) {}

  size_t size() const override { return order_.empty() ? cells_->rowCount() : order_.size(); }
  const std::string& path() const override { return path_; }
  std::string origin(size_t row) const override {
    return fmt::format("{}: line {}", path_, cells_->line(inFile(row)));
  }

  void read(size_t row, float* values) const override {
    const float* cells = cells_->row(inFile(row));
    for (const auto& [column, wordIndices, oneHotWidth] : fields_) {
      const float value =
          wordIndices.empty() ? cells[column] : wordIndices[static_cast<size_t>(cells[column])];
      if (oneHotWidth == 0) {
        *values++ = value;
      } else {
        std::fill_n(values, oneHotWidth, 0.0F);
        values[static_cast<size_t>(value)] = 1;
        values += oneHotWidth;
      }
    }
  }

private:
  size_t inFile(size_t row) const { return order_.empty() ? row : order_[row]; }

  std::string path_;
  std::shared_ptr<const CsvCells> cells_;
  std::vector<Field> fields_;
  std::vector<size_t> order_;
};

/// What a file shows of one of the two decimal marks.
struct MarkEvidence {
  ColumnSummary::MarkUse ColumnSummary::* use;
  const char* name;
  /// Whether the separator suggests it.
  bool isUsual;
  /// A line with a number in which it can only be decimal, or 0.
  size_t certainLine = 0;

  void gather(std::span<const ColumnSummary> columns) {
    for (const ColumnSummary& column : columns)
      if (certainLine == 0 && !column.holdsWords())
        certainLine = (column.*use).certainLine;
  }
};

/// Why `mark` cannot be trusted to be the decimal mark of `column`, which uses it; or empty.
std::string doubtAbout(const ColumnSummary& column, const MarkEvidence& mark,
                       const MarkEvidence& other) {
  size_t otherLine = (column.*other.use).first.line;
  if (otherLine == 0 && (column.*mark.use).certainLine == 0)
    otherLine = other.certainLine;
  if (otherLine != 0)
    return fmt::format("has a {}, but line {} has a decimal {}; write numbers one way, without "
                       "thousands separators",
                       mark.name, otherLine, other.name);
  if (mark.isUsual || mark.certainLine != 0)
    return {};
  return fmt::format("is ambiguous: its {} may mark thousands or decimals; write numbers without "
                     "thousands separators, and decimals with a {}",
                     mark.name, other.name);
}

} // namespace

Table::Table(File file, const std::vector<std::string>& trainedHeader, bool keepsEmptyRows)
    : file_(std::move(file)) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  if (file_.bytes.starts_with(kByteOrderMark))
    file_.bytes.remove_prefix(kByteOrderMark.size());
  layout_ = detectLayout(file_);
  layout_.keepsEmptyRows = keepsEmptyRows;
  hasOwnHeader_ = hasHeader();
  if (!hasHeader() && trainedHeader.size() == layout_.width)
    layout_.header = trainedHeader;
  nameColumns();
  cells_ = std::make_shared<CsvCells>(file_, layout_, std::vector<bool>());
}

void Table::nameColumns() {
  for (size_t column = 0; column < layout_.width; ++column) {
    const std::string& name =
        names_.emplace_back(hasHeader() ? layout_.header[column] : std::to_string(column + 1));
    if (name.empty())
      continue;
    checkUtf8(name, path());
    namedColumns_.push_back(column);
    byName_.emplace(name, column);
    byFoldedName_.emplace(fold(name), column);
    hasPositions_ = hasPositions_ && !parseDigits(name);
  }
}

std::optional<size_t> Table::find(std::string_view name) const {
  // Letter case alone may tell two columns apart, as with x and X.
  auto [begin, end] = byName_.equal_range(std::string(name));
  if (begin == end)
    std::tie(begin, end) = byFoldedName_.equal_range(fold(name));
  if (const auto count = std::distance(begin, end); count > 1)
    fail("{} has {} columns named {}", path(), count, quote(name));
  if (begin != end)
    return begin->second;

  const size_t position = parseDigits(name).value_or(0);
  if (hasPositions_ && position >= 1 && position <= namedColumns_.size())
    return namedColumns_[position - 1];
  return std::nullopt;
}

size_t Table::at(std::string_view name) const {
  if (const auto column = find(name))
    return *column;
  fail("{} has no column {}; {} {}", path(), quote(name),
       hasHeader() ? "its columns are" : "it has no header, so its columns are", listWords(names_));
}

Numbering Table::numberingOf(size_t column) const {
  constexpr size_t kFewestRows = 3;
  if (summary(column).numbers != rowCount() || summary(column).isSpelled)
    return Numbering::Other;
  std::vector<float> values(rowCount());
  for (size_t row = 0; row < values.size(); ++row) {
    values[row] = cells_->row(row)[column];
    if (values[row] != std::floor(values[row]))
      return Numbering::Fractions;
  }
  if (values.size() < kFewestRows)
    return Numbering::Other;
  if (std::ranges::adjacent_find(values, [](float a, float b) { return b != a + 1; }) ==
      values.end())
    return Numbering::Counting;
  std::ranges::sort(values);
  return std::ranges::adjacent_find(values) == values.end() ? Numbering::Distinct
                                                            : Numbering::Other;
}

void Table::forEachRow(
    const std::function<void(size_t, std::span<const std::string_view>)>& visit) const {
  CsvReader reader(file_.bytes, layout_.separator);
  for (size_t row = 0; row < rowCount() && reader.next();) {
    while (row + 1 < rowCount() && cells_->line(row) < reader.line())
      ++row;
    if (cells_->line(row) == reader.line() && reader.cells().size() >= layout_.width)
      visit(row++, reader.cells().first(layout_.width));
  }
  file_.requireUnchanged();
}

std::string Table::originOf(size_t row) const {
  return fmt::format("{}: line {}", path(), cells_->line(row));
}

void Table::reorder(std::vector<size_t> rows, size_t key) {
  order_ = std::move(rows);
  std::erase(namedColumns_, key);
}

void Table::checkRounding(std::span<const size_t> columns) const {
  for (const size_t column : columns)
    if (const ColumnSummary& cells = summary(column);
        !cells.holdsWords() && cells.rounding.blursDifferences())
      reject(cells.firstLarge.line, column, cells.firstLarge.text,
             fmt::format("is too large for float32, which changes this column's numbers by up to "
                         "{:g} and so loses their differences; subtract a constant from them, such "
                         "as the first timestamp",
                         cells.rounding.largestError()));
}

std::vector<Column> Table::describe(std::span<const size_t> columns, LetterCase letterCase) {
  std::vector<size_t> wordColumns;
  std::ranges::copy_if(columns, std::back_inserter(wordColumns),
                       [&](size_t column) { return summary(column).holdsWords(); });
  requireSpellings(wordColumns, {});

  std::vector<Column> meanings;
  for (const size_t column : columns) {
    Column& meaning = meanings.emplace_back(Column{uniqueName(column)});
    if (summary(column).holdsWords())
      meaning.words = distinctWords(summary(column).spellings, letterCase);
  }
  return meanings;
}

SourcePtr Table::read(std::span<const size_t> columns, std::span<const Column> meanings, Use use) {
  std::vector<size_t> numberColumns;
  std::vector<size_t> wordColumns;
  for (size_t i = 0; i < columns.size(); ++i)
    (meanings[i].words.empty() ? numberColumns : wordColumns).push_back(columns[i]);
  checkNumbers(numberColumns, use);
  requireSpellings(wordColumns, numberColumns);

  std::vector<Field> fields;
  fields.reserve(columns.size());
  for (size_t i = 0; i < columns.size(); ++i)
    fields.push_back({columns[i], wordIndices(columns[i], meanings[i]),
                      use == Use::Label ? 0 : meanings[i].words.size()});
  return std::make_shared<Rows>(path(), cells_, std::move(fields), order_);
}

/// Has `columns` stored as words and `numbers` as numbers. That takes another pass over the file in
/// the rare case that a column of words does not start with one.
void Table::requireSpellings(std::span<const size_t> columns, std::span<const size_t> numbers) {
  const auto isSpelled = [&](size_t column) { return summary(column).isSpelled; };
  if (!std::ranges::all_of(columns, isSpelled) || std::ranges::any_of(numbers, isSpelled)) {
    std::vector<bool> spelled(layout_.width);
    for (const size_t column : columns)
      spelled[column] = true;
    cells_ = std::make_shared<CsvCells>(file_, layout_, spelled);
  }
  for (const size_t column : columns) {
    if (const size_t line = summary(column).overflowLine; line != 0)
      fail("{}: the column has more than {} different words; --columns can leave it out",
           place(line, column), kMaxWordsInColumn);
    for (const Spelling& spelling : summary(column).spellings)
      if (!isUtf8(spelling.text))
        reject(spelling.firstLine, column, spelling.text, kNotUtf8);
  }
}

std::vector<float> Table::wordIndices(size_t column, const Column& meaning) const {
  std::vector<float> indices;
  if (meaning.words.empty())
    return indices;
  const Vocabulary vocabulary(meaning.words);
  for (const Spelling& spelling : summary(column).spellings) {
    const std::optional<size_t> index = vocabulary.find(spelling.text);
    if (!index)
      reject(spelling.firstLine, column, spelling.text,
             "is not one of the words seen in training: " + listWords(meaning.words));
    indices.push_back(static_cast<float>(*index));
  }
  return indices;
}

void Table::checkNumbers(std::span<const size_t> columns, Use use) const {
  const bool commasAreUsual = layout_.separator == ';';
  MarkEvidence points{&ColumnSummary::points, "point", !commasAreUsual};
  MarkEvidence commas{&ColumnSummary::commas, "comma", commasAreUsual};
  points.gather(cells_->columns());
  commas.gather(cells_->columns());

  for (const size_t column : columns) {
    const ColumnSummary& cells = summary(column);
    if (const auto& [line, text] = cells.firstWord; line != 0)
      reject(line, column, text, "is not a plain number");
    if (const auto& [line, text] = cells.firstMissing; line != 0 && use != Use::ImputedInput)
      fail("{}: {}{}", place(line, column),
           text.empty() ? "the value is missing" : quote(text) + " is not a plain number",
           use == Use::Input ? kImputeAdvice : "");
    const auto check = [&](const MarkEvidence& mark, const MarkEvidence& other) {
      if (const auto& [line, text] = (cells.*mark.use).first; line != 0)
        if (const std::string doubt = doubtAbout(cells, mark, other); !doubt.empty())
          reject(line, column, text, doubt);
    };
    // The unusual mark is the likelier fault.
    const auto [unusual, usual] =
        commasAreUsual ? std::tie(points, commas) : std::tie(commas, points);
    check(unusual, usual);
    check(usual, unusual);
  }
}

std::string Table::place(size_t line, size_t column) const {
  return fmt::format("{}: line {}, column {}", path(), line, quote(names_[column]));
}

void Table::reject(size_t line, size_t column, const std::string& cell,
                   std::string_view complaint) const {
  if (cell.empty())
    fail("{}: the value is missing", place(line, column));
  fail("{}: {} {}", place(line, column), quote(cell), complaint);
}

} // namespace nnc::data

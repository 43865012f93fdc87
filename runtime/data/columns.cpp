#include "data/columns.h"

#include "data/error.h"
#include "data/vocabulary.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace nnc::data {
namespace {

size_t valueCount(std::span<const Column> meanings) {
  size_t count = 0;
  for (const Column& meaning : meanings)
    count += std::max<size_t>(meaning.words.size(), 1);
  return count;
}

bool hasAll(const Table& table, std::span<const std::string> names) {
  return std::ranges::all_of(names, [&](const auto& name) { return table.find(name).has_value(); });
}

std::vector<size_t> columnsNamed(const Table& table, std::span<const std::string> names) {
  std::vector<size_t> columns;
  for (const std::string& name : names)
    columns.push_back(table.at(name));
  return columns;
}

std::set<size_t> setOf(std::span<const size_t> columns) {
  return {columns.begin(), columns.end()};
}

bool isExclusion(const Table& table, const std::string& name) {
  return name.starts_with('!') && !table.find(name);
}

bool namesItsColumns(const Table& table, const ColumnChoice& choice) {
  return !std::ranges::all_of(choice.requested,
                              [&](const std::string& name) { return isExclusion(table, name); });
}

std::vector<std::string> namesOf(std::span<const Column> meanings) {
  std::vector<std::string> names;
  for (const Column& meaning : meanings)
    names.push_back(meaning.name);
  return names;
}

/// The columns of training, found by name. Without a header, they are taken to be in their order.
std::vector<size_t> trainedColumns(const Table& table, const ColumnChoice& choice,
                                   std::span<const Column> meanings) {
  const std::vector<std::string> names = namesOf(meanings);
  std::vector<size_t> chosen = chosenColumns(table, choice);
  const bool overridesPositions = choice.unreadLabels > 0 && !choice.requested.empty();
  if (!table.hasHeader() && (overridesPositions || !hasAll(table, names)) &&
      (chosen.size() == names.size() || chosen.size() == names.size() + choice.unreadLabels)) {
    chosen.resize(names.size());
    return chosen;
  }
  std::vector<size_t> columns = columnsNamed(table, names);
  const bool agrees = namesItsColumns(table, choice)
                          ? setOf(chosen) == setOf(columns)
                          : std::ranges::includes(setOf(chosen), setOf(columns));
  if (!choice.requested.empty() && !agrees)
    fail("--columns differs from the columns that the weights were trained on: {}",
         listWords(names));
  return columns;
}

/// Words that differ only in letter case are different words, unless the net has room only for
/// taking them as one.
std::vector<Column> describeToFit(Table& table, std::span<const size_t> columns, size_t width,
                                  Notes& notes) {
  std::vector<Column> exact = table.describe(columns, LetterCase::Matters);
  if (valueCount(exact) == width)
    return exact;
  std::vector<Column> merged = table.describe(columns, LetterCase::Ignored);
  if (valueCount(merged) != width)
    return exact;
  for (size_t i = 0; i < columns.size(); ++i) {
    if (merged[i].words == exact[i].words)
      continue;
    const std::string place = fmt::format("{}: column {}", table.path(), quote(exact[i].name));
    if (merged[i].words.size() == 1)
      fail("{} has the words {}, which differ only in letter case; to tell them apart, the net "
           "needs {} values, not {}",
           place, listWords(exact[i].words), valueCount(exact), width);
    std::vector<std::string> respelled;
    std::ranges::set_difference(exact[i].words, merged[i].words, std::back_inserter(respelled));
    notes.push_back(fmt::format("{}: ignoring the letter case of {}, since the net has {} values "
                                "and telling them apart needs {}",
                                place, listWords(respelled), width, valueCount(exact)));
  }
  return merged;
}

/// The columns for a net that has not been trained on any. Fills in their `meanings`.
std::vector<size_t> freshColumns(Table& table, const nnc_tensor& input, const ColumnChoice& choice,
                                 std::vector<Column>& meanings, Notes& notes) {
  std::vector<size_t> columns = chosenColumns(table, choice);
  if (choice.unreadLabels > 0 && !namesItsColumns(table, choice) &&
      columns.size() > choice.unreadLabels) {
    const auto inputs = std::span(columns).first(columns.size() - choice.unreadLabels);
    if (valueCount(describeToFit(table, inputs, input.size, notes)) == input.size)
      columns.resize(inputs.size());
  }
  meanings = describeToFit(table, columns, input.size, notes);
  return columns;
}

/// A row with a column to spare may end in a label, or start with an index.
void refuseLikelyIndex(const Table& table, std::span<const size_t> columns, Numbering trained) {
  const size_t first = table.namedColumns().front();
  if (table.namedColumns().size() == columns.size() || !setOf(columns).contains(first))
    return;
  const Numbering found = table.numberingOf(first);
  if ((found == Numbering::Counting && trained != Numbering::Counting) ||
      (found == Numbering::Distinct && trained == Numbering::Fractions))
    fail("{} has {} for {} of input, and the first looks like row numbers, so it is unclear which "
         "to skip; --columns '!{}' leaves out the first",
         table.path(), counted(table.namedColumns().size(), "column"), columns.size(),
         table.hasOwnHeader() ? table.names()[first] : "1");
}

/// Row numbers, names and free text: columns that say something else in most rows.
bool identifiesRows(const Table& table, size_t column, const Column& meaning) {
  const std::string name = fold(meaning.name);
  return name == "id" || name.ends_with("_id") || 2 * meaning.words.size() > table.rowCount() ||
         table.numberingOf(column) == Numbering::Counting;
}

/// Advice on which columns are likely to be one too many, or nothing.
std::string likelySurplus(const Table& table, std::span<const size_t> columns,
                          std::span<const Column> meanings, size_t surplus) {
  std::vector<Column> likely;
  for (size_t i = 0; i < columns.size(); ++i)
    if (identifiesRows(table, columns[i], meanings[i]))
      likely.push_back(meanings[i]);
  if (valueCount(likely) != surplus) {
    const auto fits =
        std::ranges::find(meanings, surplus, [](const Column& each) { return each.words.size(); });
    if (fits != meanings.end())
      likely = {*fits};
  }
  if (likely.empty())
    return ". --columns '!NAME' leaves a column out";
  return fmt::format(". --columns '!{}' would leave {}", fmt::join(namesOf(likely), ",!"),
                     valueCount(meanings) - valueCount(likely));
}

void checkWidth(const Table& table, const nnc_tensor& input, std::span<const size_t> columns,
                const std::vector<Column>& meanings) {
  const size_t width = valueCount(meanings);
  if (width == input.size)
    return;
  std::string words;
  const auto wordiest =
      std::ranges::max_element(meanings, {}, [](const Column& each) { return each.words.size(); });
  if (wordiest != meanings.end() && !wordiest->words.empty())
    words = fmt::format("; {} gives one for each of {}: {}", quote(wordiest->name),
                        counted(wordiest->words.size(), "word"), listWords(wordiest->words));
  fail("{} gives {} values a row, but '{}' takes {}. The columns are {}{}{}", table.path(), width,
       input.name, input.size, listWords(namesOf(meanings)), words,
       width > input.size ? likelySurplus(table, columns, meanings, width - input.size) : "");
}

} // namespace

std::vector<size_t> chosenColumns(const Table& table, const ColumnChoice& choice) {
  std::vector<size_t> columns;
  std::set<size_t> leftOut;
  for (const std::string& name : choice.requested)
    if (isExclusion(table, name))
      leftOut.insert(table.at(name.substr(1)));
    else
      columns.push_back(table.at(name));
  if (columns.empty()) {
    columns = table.namedColumns();
    leftOut.insert(choice.labels.begin(), choice.labels.end());
  }
  std::erase_if(columns, [&](size_t column) { return leftOut.contains(column); });
  return columns;
}

SourcePtr inputColumns(Table& table, const nnc_tensor& input, const ColumnChoice& choice,
                       Names& names, Notes& notes) {
  std::vector<Column>& meanings = names.columns[input.name];
  const bool isFresh = meanings.empty();
  const std::vector<size_t> columns = isFresh ? freshColumns(table, input, choice, meanings, notes)
                                              : trainedColumns(table, choice, meanings);
  const std::set<size_t> inputs = setOf(columns);
  for (const size_t column : choice.labels)
    if (inputs.contains(column))
      fail("{}: column '{}' is both an input and the label", table.path(), table.names()[column]);
  if (choice.unreadLabels > 0 && choice.requested.empty() && !columns.empty() &&
      (isFresh || !table.hasOwnHeader()))
    refuseLikelyIndex(table, columns,
                      names.firstColumns.try_emplace(input.name, Numbering::Other).first->second);

  // A fault in a cell is the likelier cause, so it is reported before a wrong width.
  SourcePtr source = table.read(columns, meanings,
                                choice.isImputed ? Table::Use::ImputedInput : Table::Use::Input);
  checkWidth(table, input, columns, meanings);
  if (isFresh && !columns.empty()) {
    table.checkRounding(columns);
    names.firstColumns[input.name] = table.numberingOf(*inputs.begin());
  }
  return source;
}

std::vector<size_t> findColumns(const Table& table, std::string_view list) {
  if (const auto whole = table.find(list))
    return {*whole};
  std::vector<size_t> columns;
  for (const std::string_view name : splitList(list)) {
    const auto column = table.find(name);
    if (!column)
      return {};
    columns.push_back(*column);
  }
  return columns;
}

std::vector<size_t> defaultLabelColumns(const Table& table, const nnc_label& label,
                                        std::span<const std::string> trained) {
  if (!trained.empty() && (table.hasHeader() || hasAll(table, trained)))
    return columnsNamed(table, trained);
  std::vector<size_t> columns = table.namedColumns();
  if (columns.size() > label.tensor.size)
    columns.erase(columns.begin(), columns.end() - static_cast<ptrdiff_t>(label.tensor.size));
  return columns;
}

SourcePtr labelColumns(Table& table, std::span<const size_t> columns, const nnc_label& label,
                       Classes classes, Notes& notes) {
  if (columns.size() != label.tensor.size)
    fail("{} gives {} label values a row, but '{}' needs {}", table.path(), columns.size(),
         label.tensor.name, label.tensor.size);
  std::vector<Column> meanings(columns.size());
  // Where a class is named "2", a 2 means that class and not the third one.
  const bool numbersAreNames = std::ranges::any_of(
      classes.names, [](const std::string& name) { return parseNumber(name).has_value(); });
  if (classes.count > 0 && (numbersAreNames || !table.holdsOnlyNumbers(columns[0]))) {
    if (classes.names.empty())
      if (auto words = describeToFit(table, columns.first(1), classes.count, notes)[0].words;
          !words.empty())
        classes.adopt(std::move(words),
                      fmt::format("{}: column '{}'", table.path(), table.names()[columns[0]]));
    for (Column& meaning : meanings)
      meaning.words = classes.names;
  }
  table.checkRounding(columns);
  SourcePtr source = table.read(columns, meanings, Table::Use::Label);
  return meanings[0].words.empty() ? numberedLabels(source, label, classes) : source;
}

} // namespace nnc::data

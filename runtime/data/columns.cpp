#include "data/columns.h"

#include "data/error.h"
#include "data/vocabulary.h"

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

std::vector<size_t> remainingColumns(const Table& table, const ColumnChoice& choice) {
  std::vector<size_t> columns = table.namedColumns();
  const std::set<size_t> labels = setOf(choice.labels);
  std::erase_if(columns, [&](size_t column) { return labels.contains(column); });
  return columns;
}

/// The columns of training, found by name. Without a header, they are taken to be in their order.
std::vector<size_t> trainedColumns(const Table& table, const ColumnChoice& choice,
                                   std::span<const Column> meanings) {
  std::vector<std::string> names;
  for (const Column& meaning : meanings)
    names.push_back(meaning.name);
  if (!table.hasHeader() && !hasAll(table, names)) {
    std::vector<size_t> columns = choice.requested.empty() ? remainingColumns(table, choice)
                                                           : columnsNamed(table, choice.requested);
    if (columns.size() == names.size() || columns.size() == names.size() + choice.unreadLabels) {
      columns.resize(names.size());
      return columns;
    }
  }
  std::vector<size_t> columns = columnsNamed(table, names);
  if (!choice.requested.empty() && setOf(columns) != setOf(columnsNamed(table, choice.requested)))
    fail("--columns differs from the columns that the weights were trained on: {}",
         listWords(names));
  return columns;
}

/// The columns for a net that has not been trained on any. Fills in their `meanings`.
std::vector<size_t> freshColumns(Table& table, const nnc_tensor& input, const ColumnChoice& choice,
                                 std::vector<Column>& meanings) {
  const bool isChosen = !choice.requested.empty();
  std::vector<size_t> columns =
      isChosen ? columnsNamed(table, choice.requested) : remainingColumns(table, choice);
  meanings = table.describe(columns);
  if (!isChosen && columns.size() > choice.unreadLabels) {
    const size_t count = columns.size() - choice.unreadLabels;
    if (valueCount(std::span(meanings).first(count)) == input.size) {
      columns.resize(count);
      meanings.resize(count);
    }
  }
  return columns;
}

void checkWidth(const Table& table, const nnc_tensor& input, const std::vector<Column>& meanings) {
  const size_t width = valueCount(meanings);
  if (width == input.size)
    return;
  std::vector<std::string> names;
  std::string words;
  size_t mostWords = 0;
  for (const Column& meaning : meanings) {
    names.push_back(meaning.name);
    if (meaning.words.size() > mostWords) {
      mostWords = meaning.words.size();
      words = fmt::format("; {} gives one for each of {}: {}", quote(meaning.name),
                          counted(mostWords, "word"), listWords(meaning.words));
    }
  }
  fail("{} gives {} values a row, but '{}' takes {}. The columns are {}{}", table.path(), width,
       input.name, input.size, listWords(names), words);
}

} // namespace

SourcePtr inputColumns(Table& table, const nnc_tensor& input, const ColumnChoice& choice,
                       std::vector<Column>& meanings) {
  const std::vector<size_t> columns = meanings.empty()
                                          ? freshColumns(table, input, choice, meanings)
                                          : trainedColumns(table, choice, meanings);
  const std::set<size_t> inputs = setOf(columns);
  for (const size_t column : choice.labels)
    if (inputs.contains(column))
      fail("{}: column '{}' is both an input and the label", table.path(), table.names()[column]);
  // A fault in a cell is the likelier cause, so it is reported before a wrong width.
  SourcePtr source = table.read(columns, meanings, Table::Words::AsOneHot);
  checkWidth(table, input, meanings);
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
                       Classes classes) {
  if (columns.size() != label.tensor.size)
    fail("{} gives {} label values a row, but '{}' needs {}", table.path(), columns.size(),
         label.tensor.name, label.tensor.size);
  std::vector<Column> meanings(columns.size());
  // Where a class is named "2", a 2 means that class and not the third one.
  const bool numbersAreNames = std::ranges::any_of(
      classes.names, [](const std::string& name) { return parseNumber(name).has_value(); });
  if (classes.count > 0 && (numbersAreNames || !table.holdsOnlyNumbers(columns[0]))) {
    if (classes.names.empty())
      if (auto words = table.describe(columns)[0].words; !words.empty())
        classes.adopt(std::move(words),
                      fmt::format("{}: column '{}'", table.path(), table.names()[columns[0]]));
    for (Column& meaning : meanings)
      meaning.words = classes.names;
  }
  return table.read(columns, meanings, Table::Words::AsIndex);
}

} // namespace nnc::data

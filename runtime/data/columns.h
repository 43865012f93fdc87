#pragma once

#include "data/labels.h"
#include "data/table.h"

namespace nnc::data {

/// What decides which columns of a table are an input.
struct ColumnChoice {
  std::span<const std::string> requested; ///< By the user. "!name" leaves a column out.
  std::span<const size_t> labels;         ///< Columns already taken as labels.
  size_t unreadLabels;                    ///< Columns at the end that may be labels, and not input.
  bool isImputed;
};

/// What the user should know of how the files were read.
using Notes = std::vector<std::string>;

/// Reads an input from a table, with the columns that `names` has from training. If it has none,
/// they are filled in.
SourcePtr inputColumns(Table& table, const nnc_tensor& input, const ColumnChoice& choice,
                       Names& names, Notes& notes);

/// The columns that the choice names, or else all but the labels; less those that it leaves out.
std::vector<size_t> chosenColumns(const Table& table, const ColumnChoice& choice);

/// The columns that `list` names, joined by commas, or nothing if the table lacks any of them.
std::vector<size_t> findColumns(const Table& table, std::string_view list);

/// The label's columns from training, or else the last ones.
std::vector<size_t> defaultLabelColumns(const Table& table, const nnc_label& label,
                                        std::span<const std::string> trained);

/// Reads a label from `columns`. Words become indices of `classes`.
SourcePtr labelColumns(Table& table, std::span<const size_t> columns, const nnc_label& label,
                       Classes classes, Notes& notes);

} // namespace nnc::data

#pragma once

#include "data/labels.h"
#include "data/table.h"

namespace nnc::data {

/// What decides which columns of a table are an input.
struct ColumnChoice {
  std::span<const std::string> requested; ///< By the user.
  std::span<const size_t> labels;         ///< Columns already taken as labels.
  size_t unreadLabels;                    ///< Columns at the end that may be labels, and not input.
};

/// Reads an input from a table. `meanings` are those from training; if empty, they are filled in.
SourcePtr inputColumns(Table& table, const nnc_tensor& input, const ColumnChoice& choice,
                       std::vector<Column>& meanings);

/// The columns that `list` names, joined by commas, or nothing if the table lacks any of them.
std::vector<size_t> findColumns(const Table& table, std::string_view list);

/// The label's columns from training, or else the last ones.
std::vector<size_t> defaultLabelColumns(const Table& table, const nnc_label& label,
                                        std::span<const std::string> trained);

/// Reads a label from `columns`. Words become indices of `classes`.
SourcePtr labelColumns(Table& table, std::span<const size_t> columns, const nnc_label& label,
                       Classes classes);

} // namespace nnc::data

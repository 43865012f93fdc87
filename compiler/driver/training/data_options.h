#pragma once

#include "codegen/model_plan.h"
#include "data/dataset.h"
#include "driver/command_line.h"

/// How train and eval are told where their samples are.
namespace nnc {

inline constexpr Option kData{"--data", "PATH", "the samples, once for each of the model's inputs",
                              true};
inline constexpr Option kLabels{"--labels", "FILE|COLUMN",
                                "the labels, if the data does not bring them; once for each loss",
                                true};
inline constexpr Option kColumns{"--columns", "A,B,...",
                                 "the CSV columns to use as input; !NAME leaves one out"};
inline constexpr Option kEncoding{"--encoding", "NAME", "of CSV files that are not UTF-8"};

/// Whether a value that could also be a column or a number names a file or folder.
bool isPath(const std::string& value);

/// The files that `paths` names, to be read as the other options say and as the model can take
/// them.
data::Request inputFiles(const Arguments& arguments, const Option& paths, const Graph& model);

/// Likewise for --data, with its labels.
data::Request dataFiles(const Arguments& arguments, const Graph& model);

} // namespace nnc

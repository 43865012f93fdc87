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
inline constexpr Option kColumns{"--columns", "A,B,...", "the CSV columns to use as input"};

/// Whether a value that could also be a column or a number names a file or folder.
bool isPath(const std::string& value);

/// The files and columns that the options name, for a model with this signature.
data::Request dataFiles(const Arguments& arguments, const Signature& signature);

} // namespace nnc

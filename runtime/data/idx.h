#pragma once

#include "data/array.h"
#include "data/dataset.h"

#include <optional>

namespace nnc::data {

/// Reads the format of the MNIST files.
Array parseIdx(const File& file);

enum class MnistPart { Images, Labels };

/// The path of one of the four files in an MNIST-style folder, or nothing if `folder` is not one.
std::optional<std::string> findMnistFile(const std::string& folder, Split split, MnistPart part);

} // namespace nnc::data

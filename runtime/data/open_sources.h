#pragma once

#include "data/dataset.h"
#include "data/source.h"

namespace nnc::data {

struct StoredShape {
  enum class Kind { Array, Table, Images };

  Kind kind;
  /// An array's shape; for a table, that of one row; for images, the first one's height and width.
  std::vector<int64_t> dims;
};

/// The shape of the data for one of the request's inputs, whatever shape the request gives it.
StoredShape storedShape(const Request& request, size_t input);

/// A source for each input, then for each label. Adds what the files name to `names`.
std::vector<SourcePtr> openSources(const Request& request, Names& names,
                                   std::vector<std::string>& notes);

} // namespace nnc::data

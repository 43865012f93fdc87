#pragma once

#include <map>
#include <string>
#include <vector>

namespace nnc::data {

/// A CSV column. One that holds words gives a 0/1 value for each of them.
struct Column {
  std::string name;
  std::vector<std::string> words;
};

/// How much a column looks like the index that pandas writes, from least to most.
enum class Numbering {
  Fractions,
  Other,
  Distinct, ///< Whole numbers, none of them twice.
  Counting, ///< Whole numbers, each one more than the last.
};

/// What a model's values stood for in its training data. Saved with the weights, the names decide
/// the order of classes and columns in all data read later.
struct Names {
  /// By output name. A binary output has two: the negative class, then the positive.
  std::map<std::string, std::vector<std::string>> classes;
  /// By input name.
  std::map<std::string, std::vector<Column>> columns;
  /// By output name: the CSV columns that held its labels.
  std::map<std::string, std::vector<std::string>> labelColumns;
  /// By input name: the header of its CSV file, which also names the columns of a file without one.
  std::map<std::string, std::vector<std::string>> headers;
  /// By input name: what the first column of its CSV file was like.
  std::map<std::string, Numbering> firstColumns;
  /// By input or label name: the value that stood for a white pixel, 1 or 255.
  std::map<std::string, float> whites;
};

/// The key of the encoded names in a weights file's metadata.
inline constexpr const char* namesKey = "nnc.names";

std::string encodeNames(const Names& names);
/// Empty text gives no names.
Names decodeNames(const std::string& text);

/// A name for each value that `columns` give: "area", "town=Leeds", "town=York".
std::vector<std::string> valueNames(const std::vector<Column>& columns);

} // namespace nnc::data

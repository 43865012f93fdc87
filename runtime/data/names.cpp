#include "data/names.h"

#include "data/error.h"
#include "runtime/json_nesting.h"

#include <nlohmann/json.hpp>

namespace nnc::data {

// NOLINTNEXTLINE(readability-identifier-naming): the JSON library chooses the names.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Column, name, words)
// NOLINTNEXTLINE
NLOHMANN_JSON_SERIALIZE_ENUM(Numbering, {{Numbering::Other, "other"},
                                         {Numbering::Fractions, "fractions"},
                                         {Numbering::Distinct, "distinct"},
                                         {Numbering::Counting, "counting"}})

namespace {
constexpr int kNamesVersion = 1;
}

std::string encodeNames(const Names& names) {
  return nlohmann::json{{"version", kNamesVersion}, {"classes", names.classes},
                        {"columns", names.columns}, {"label_columns", names.labelColumns},
                        {"headers", names.headers}, {"first_columns", names.firstColumns},
                        {"whites", names.whites}}
      .dump();
}

Names decodeNames(const std::string& text) {
  Names names;
  if (text.empty())
    return names;
  if (runtime::nestsTooDeeply(text))
    fail("the weights' class and column names nest more than {} deep", runtime::kMaxJsonNesting);
  try {
    const auto json = nlohmann::json::parse(text);
    if (const auto& version = json.at("version"); version != kNamesVersion)
      fail("the weights' class and column names have version {}; this nnc reads version {}",
           version.dump(), kNamesVersion);
    json.at("classes").get_to(names.classes);
    json.at("columns").get_to(names.columns);
    json.at("label_columns").get_to(names.labelColumns);
    names.headers = json.value("headers", names.headers);
    names.firstColumns = json.value("first_columns", names.firstColumns);
    names.whites = json.value("whites", names.whites);
  } catch (const nlohmann::json::exception& error) {
    fail("the weights' class and column names are damaged: {}", error.what());
  }
  return names;
}

std::vector<std::string> valueNames(const std::vector<Column>& columns) {
  std::vector<std::string> names;
  for (const Column& column : columns) {
    if (column.words.empty())
      names.push_back(column.name);
    for (const std::string& word : column.words)
      names.push_back(column.name + "=" + word);
  }
  return names;
}

} // namespace nnc::data

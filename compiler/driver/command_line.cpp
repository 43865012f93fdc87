#include "driver/command_line.h"

#include <boost/program_options/errors.hpp>
#include <boost/program_options/options_description.hpp>
#include <boost/program_options/parsers.hpp>
#include <boost/program_options/value_semantic.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <sstream>

namespace nnc {
namespace {

namespace po = boost::program_options;

constexpr unsigned kHelpWidth = 100;

/// Boost knows a long option by its bare name, and a short one by its flag.
std::string keyOf(const Option& option) {
  return std::string(option.flag.starts_with("--") ? option.flag.substr(2) : option.flag);
}

void declare(po::options_description& description, const Option& option) {
  const std::string key = keyOf(option);
  const std::string name = key.starts_with('-') ? "," + key.substr(1) : key;
  const std::string help(option.help);
  if (option.valueName.empty())
    description.add_options()(name.c_str(), help.c_str());
  else
    description.add_options()(name.c_str(),
                              po::value<std::string>()->value_name(std::string(option.valueName)),
                              help.c_str());
}

/// Boost refuses "--option=", but takes an empty value as a word of its own.
std::vector<std::string> withEmptyValuesApart(const std::vector<std::string>& words) {
  std::vector<std::string> result;
  for (const std::string& word : words) {
    if (word.starts_with("--") && word.find('=') == word.size() - 1)
      result.insert(result.end(), {word.substr(0, word.size() - 1), ""});
    else
      result.push_back(word);
  }
  return result;
}

std::vector<po::option> scan(const Command& command, const std::vector<std::string>& words) {
  po::options_description description;
  for (const Option& option : command.options)
    declare(description, option);
  // An abbreviation that works today would break with the next option added.
  constexpr int kStyle =
      po::command_line_style::default_style & ~po::command_line_style::allow_guessing;
  try {
    return po::command_line_parser(words).options(description).style(kStyle).run().options;
  } catch (po::invalid_command_line_syntax& error) {
    // Boost would spell a short option with two dashes.
    if (error.get_option_name().size() == std::strlen("--o"))
      error.set_prefix(po::command_line_style::allow_dash_for_short);
    throw UsageError(error.what());
  } catch (const po::error& error) {
    throw UsageError(error.what());
  }
}

template <typename T>
std::optional<T> parseBounded(const Option& option, const std::optional<std::string>& text,
                              std::string_view what, T min, T max) {
  if (!text)
    return std::nullopt;
  T value{};
  const char* const end = text->data() + text->size();
  const auto [stop, error] = std::from_chars(text->data(), end, value);
  if (error != std::errc() || stop != end || !(min <= value && value <= max))
    failUsage("{} takes {} from {} to {}, not '{}'", option.flag, what, min, max, *text);
  return value;
}

} // namespace

std::vector<std::string> Arguments::all(const Option& option) const {
  return has(option) ? values_.at(option.flag) : std::vector<std::string>{};
}

std::optional<std::string> Arguments::text(const Option& option) const {
  if (!has(option))
    return std::nullopt;
  return values_.at(option.flag).front();
}

std::string Arguments::required(const Option& option) const {
  if (!has(option))
    failUsage("{} {} is required", option.flag, option.valueName);
  return *text(option);
}

std::vector<std::string> Arguments::list(const Option& option) const {
  return splitAtCommas(fmt::format("{}", fmt::join(all(option), ",")));
}

std::optional<int64_t> Arguments::integer(const Option& option, int64_t min, int64_t max) const {
  return parseBounded(option, text(option), "a whole number", min, max);
}

std::optional<double> Arguments::number(const Option& option, double min, double max) const {
  return parseBounded(option, text(option), "a number", min, max);
}

size_t Arguments::indexOfChoice(const Option& option,
                                std::span<const std::string_view> words) const {
  const std::string word = *text(option);
  const auto found = std::ranges::find(words, word);
  if (found == words.end())
    failUsage("{} takes one of {}, not '{}'", option.flag, fmt::join(words, ", "), word);
  return static_cast<size_t>(found - words.begin());
}

Arguments parseArguments(const Command& command, const std::vector<std::string>& words) {
  std::vector<std::string> models;
  Arguments::Values values;
  for (const po::option& given : scan(command, withEmptyValuesApart(words))) {
    if (given.position_key >= 0) {
      models.push_back(given.value.front());
      continue;
    }
    const Option& option = *std::ranges::find(command.options, given.string_key, keyOf);
    if (values.contains(option.flag) && !option.repeats)
      failUsage("{} is given twice", option.flag);
    const std::string value = given.value.empty() ? "" : given.value.front();
    if (std::ranges::count(command.options, value, &Option::flag) != 0)
      failUsage("{} takes {}, but is followed by {}", option.flag, option.valueName, value);
    values[option.flag].push_back(value);
  }
  if (models.empty())
    failUsage("no model is given");
  if (models.size() > 1)
    failUsage("expected one model, but got '{}' and '{}'", models[0], models[1]);
  return {models.front(), std::move(values)};
}

std::string describeOptions(const Command& command) {
  po::options_description description("Options", kHelpWidth);
  for (const Option& option : command.options)
    if (!option.help.empty())
      declare(description, option);
  std::ostringstream text;
  text << description;
  return text.str();
}

std::vector<std::string> splitAtCommas(std::string_view text) {
  std::vector<std::string> parts;
  std::istringstream stream{std::string(text)};
  for (std::string part; std::getline(stream, part, ',');)
    parts.push_back(part);
  return parts;
}

} // namespace nnc

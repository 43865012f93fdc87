#include "driver/training/parameter_patterns.h"

#include <fmt/format.h>

#include <algorithm>
#include <fnmatch.h>

namespace nnc {
namespace {

bool matches(const std::string& glob, const std::string& name) {
  return fnmatch(glob.c_str(), name.c_str(), 0) == 0 ||
         fnmatch((glob + ".*").c_str(), name.c_str(), 0) == 0;
}

bool matchesAny(const std::vector<std::string>& globs, const std::string& name) {
  return std::ranges::any_of(globs, [&](const std::string& glob) { return matches(glob, name); });
}

} // namespace

std::vector<std::string> parameterNames(const Signature& signature) {
  std::vector<std::string> names(signature.parameters.size());
  std::ranges::transform(signature.parameters, names.begin(),
                         [](const ParameterInfo& info) { return info.tensor.name; });
  return names;
}

std::vector<std::string> selectParameters(const Arguments& arguments, const Option& option,
                                          const std::vector<std::string>& names) {
  if (!arguments.has(option))
    return {};
  std::vector<std::string> included;
  std::vector<std::string> excluded;
  for (const std::string& pattern : arguments.all(option)) {
    const bool excludes = pattern.starts_with('!');
    const std::string glob = pattern.substr(excludes ? 1 : 0);
    if (std::ranges::none_of(names, [&](const std::string& name) { return matches(glob, name); }))
      fail("{} '{}' matches no parameter; they have names such as {}", option.flag, pattern,
           fmt::join(std::span(names).last(std::min<size_t>(names.size(), 4)), ", "));
    (excludes ? excluded : included).push_back(glob);
  }

  std::vector<std::string> selected;
  for (const std::string& name : names)
    if ((included.empty() || matchesAny(included, name)) && !matchesAny(excluded, name))
      selected.push_back(name);
  if (selected.empty())
    fail("the patterns of {} exclude every parameter that they match", option.flag);
  return selected;
}

} // namespace nnc

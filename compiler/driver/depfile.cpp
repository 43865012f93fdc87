#include "driver/depfile.h"

#include "support/error.h"

#include <set>

namespace nnc {
namespace {

std::string escaped(const std::string& path) {
  if (path.find_first_of("\\\t\r\n") != std::string::npos)
    fail("a depfile cannot name {:?}, which has a backslash, tab or line break", path);
  std::string text;
  for (const char c : path) {
    if (c == ' ' || c == '#')
      text += '\\';
    else if (c == '$')
      text += '$';
    text += c;
  }
  return text;
}

} // namespace

std::string dependencyRules(const std::string& output, std::span<const std::string> inputs) {
  std::string rule = escaped(output) + ":";
  // Without a rule of its own, a file that is no longer needed could not be deleted: Make would
  // stop for want of a way to make it.
  std::string emptyRules;
  for (const std::string& input : std::set(inputs.begin(), inputs.end())) {
    rule += " \\\n  " + escaped(input);
    emptyRules += escaped(input) + ":\n";
  }
  return rule + "\n" + emptyRules;
}

} // namespace nnc

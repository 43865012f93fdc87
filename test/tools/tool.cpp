#include "tool.h"

#include <limits>

namespace nnc::test {

runtime::Random randomFrom(const Arguments& arguments) {
  const auto seed = arguments.integer(kSeed, 0, std::numeric_limits<int64_t>::max());
  return runtime::Random(static_cast<uint64_t>(seed.value_or(0)));
}

std::optional<Sizes> nextSizesTaken(const Graph& model, Sizes sizes) {
  while (!takesSizes(model, sizes)) {
    bool hasGrown = false;
    for (auto& [name, value] : sizes.others)
      if (value < model.sizes[name]) {
        ++value;
        hasGrown = true;
      }
    if (!hasGrown)
      return std::nullopt;
  }
  return sizes;
}

int runTool(const Command& command, int argc, char** argv) {
  try {
    command.run(parseArguments(command, {argv + 1, argv + argc}));
    return 0;
  } catch (const UsageError& error) {
    fmt::print(stderr, "{}\nusage: {} {}\n{}\n\n{}", error.what(), command.name, command.synopsis,
               command.summary, describeOptions(command));
    return 2;
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}: {}\n", command.name, error.what());
    return 1;
  }
}

} // namespace nnc::test

#include "driver/dispatch.h"

#include "driver/commands/commands.h"
#include "driver/output_file.h"
#include "driver/printable.h"
#include "frontend/load_model.h"
#include "frontend/net/source.h"

#include <algorithm>
#include <iostream>

namespace nnc {
namespace {

enum ExitStatus { Success = 0, BadInput = 1, WrongCall = 2, Bug = 70 };

void printHelp(const Command& command) {
  std::cout << fmt::format("Usage: nnc {} {}\n\nnnc {}: {}.\n", command.name, command.synopsis,
                           command.name, command.summary)
            << "MODEL is a .net file, an .onnx file or printed IR (.nnir).\n\n"
            << describeOptions(command);
}

void printOverview(const std::vector<Command>& commands) {
  std::cout << "nnc compiles neural networks to native code.\n\n"
               "Usage: nnc MODEL -o OBJECT [options]\n"
               "       nnc COMMAND MODEL [options]\n"
               "       nnc COMMAND --help          (for the first form: nnc compile --help)\n"
               "       nnc --version\n\n"
               "Commands:\n";
  for (const Command& command : commands)
    std::cout << fmt::format("  {:<10} {}\n", command.name, command.summary);
}

/// A bare word that names no file is taken for a mistyped command.
bool looksLikeCommand(const std::string& word) {
  return word.find_first_of("./-") == std::string::npos && !std::filesystem::exists(word);
}

/// What to try after a wrong call.
std::string adviceFor(const std::vector<std::string>& words) {
  const std::vector<Command> commands = allCommands();
  const auto name = std::ranges::find_first_of(words, commands, {}, {}, &Command::name);
  if (name == words.end())
    return "See 'nnc --help'.";
  return fmt::format("{}See 'nnc {} --help'.",
                     name == words.begin() ? "" : "A command comes first. ", *name);
}

void dispatch(std::vector<std::string> words) {
  const auto says = [&](std::string_view word) {
    return std::ranges::find(words, word) != words.end();
  };
  if (words.empty())
    failUsage("no model is given");
  if (words.front() == "help") {
    words.erase(words.begin());
    words.emplace_back("--help");
  }
  const std::vector<Command> commands = allCommands();
  const auto named = std::ranges::find(commands, words.front(), &Command::name);
  const bool isNamed = named != commands.end();
  const Command& command = isNamed ? *named : commands.front();

  if (says("--version"))
    std::cout << "nnc " NNC_VERSION "\n";
  else if (says("--help") || says("-h"))
    isNamed ? printHelp(command) : printOverview(commands);
  else if (!isNamed && looksLikeCommand(words.front()))
    failUsage("'{}' is neither a command nor a file", words.front());
  else
    command.run(parseArguments(command, {words.begin() + (isNamed ? 1 : 0), words.end()}));

  flushStandardOutput();
}

int report(ExitStatus status, std::string_view prefix, std::string_view message) {
  std::cerr << prefix << printable(message, "\n\t") << (message.ends_with('\n') ? "" : "\n");
  return status;
}

} // namespace

std::vector<Command> allCommands() {
  return {
      compileCommand(), runCommand(),       trainCommand(), evalCommand(),   benchCommand(),
      showCommand(),    visualizeCommand(), checkCommand(), exportCommand(),
  };
}

int runCommandLine(const std::vector<std::string>& words) {
  constexpr std::string_view kError = "nnc: error: ";
  try {
    dispatch(words);
    return Success;
  } catch (const UsageError& error) {
    return report(WrongCall, kError, fmt::format("{}\n{}", error.what(), adviceFor(words)));
  } catch (const MalformedOption& error) {
    return report(WrongCall, kError, error.what());
  } catch (const LossOptionError& error) {
    return report(WrongCall, "", error.what());
  } catch (const SourceError& error) {
    return report(BadInput, "", error.what());
  } catch (const std::runtime_error& error) {
    // The compiler's UserError, and its like from the runtime, the readers and the file system.
    return report(BadInput, kError, error.what());
  } catch (const std::bad_alloc&) {
    return report(BadInput, kError, "out of memory");
  } catch (const std::exception& error) {
    return report(Bug, "nnc: internal error: ", error.what());
  }
}

} // namespace nnc

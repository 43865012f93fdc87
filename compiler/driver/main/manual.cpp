// A step of the build: writes the man page and the shell completions from the commands' options.

#include "driver/dispatch.h"

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>

#include <algorithm>
#include <fstream>
#include <iostream>

namespace nnc {
namespace {

using Commands = std::vector<Command>;

constexpr Option kHelp{"--help", "", "list the options"};

constexpr std::string_view kManPage = R"(.TH NNC 1 "" "nnc {version}" "User Commands"
.SH NAME
nnc \- ahead-of-time compiler for neural networks
.SH SYNOPSIS
.nf
{synopses}\fBnnc\fR \-\-version
.fi
.SH DESCRIPTION
.B nnc
turns a neural network into an object file and a C header, and also runs, trains and inspects it.
.I MODEL
is a .net file, an .onnx file or printed IR (.nnir).
Results go to standard output, and progress and diagnostics to standard error.
.SH COMMANDS
{commands}.SH EXIT STATUS
0 for success, 1 for a fault in a file or a failed check, 2 for a wrong call,
and 70 for a bug in nnc.
.SH EXAMPLES
.nf
nnc train model.net \-\-data table.csv \-o model.safetensors
nnc model.net \-\-weights model.safetensors \-o model.o
cc app.c model.o
nnc check model.net \-\-weights model.safetensors \-\-input table.csv
nnc export model.net \-\-weights model.safetensors \-o model.onnx
.fi
.SH SEE ALSO
The manual, which is installed in share/doc/nnc.
)";

constexpr std::string_view kBash = R"(_nnc() {{
  local word=$2 previous=$3 command={default} commands='{names}' words= options
  if ((COMP_CWORD == 1)); then
    words=$commands
  elif [[ " $commands " == *" ${{COMP_WORDS[1]}} "* ]]; then
    command=${{COMP_WORDS[1]}}
  fi
  case "$command $previous" in
{cases}  esac
  [[ $word == -* ]] && words=$options
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word"; compgen -f -- "$word")
}}
complete -o filenames -F _nnc nnc
)";

constexpr std::string_view kZsh = R"(#compdef nnc
local command={default} commands=({names})
if ((CURRENT == 2)); then
  compadd -a commands
elif ((${{commands[(Ie)$words[2]]}})); then
  command=$words[2]
  shift words
  ((CURRENT--))
fi
case $command in
{cases}esac
)";

std::vector<Option> listedOptions(const Command& command) {
  std::vector<Option> options = command.options;
  options.push_back(kHelp);
  std::erase_if(options, [](const Option& option) { return option.help.empty(); });
  return options;
}

/// The words of a value that is written like "sgd|adam", between spaces; otherwise nothing.
std::string choicesOf(const Option& option) {
  if (std::ranges::any_of(option.valueName, llvm::isUpper))
    return "";
  return llvm::join(llvm::split(option.valueName, '|'), " ");
}

/// Whether the value is written like FILE, PATH or OUT.npy.
bool takesFile(const Option& option) {
  const llvm::StringRef value = option.valueName;
  return value.contains("FILE") || value.contains("PATH") || !value.rsplit('.').second.empty();
}

std::string namesOf(std::span<const Command> commands) {
  return llvm::join(llvm::map_range(commands, std::mem_fn(&Command::name)), " ");
}

/// With a backslash before each of the `special` characters.
std::string escaped(std::string_view text, llvm::StringRef special) {
  std::string result;
  for (const char c : text)
    result += special.contains(c) ? std::string{'\\', c} : std::string{c};
  return result;
}

std::string manPage(const Commands& commands) {
  const auto roff = [](std::string_view text) { return escaped(text, "-\\"); };
  std::string synopses;
  std::string sections;
  for (const Command& command : commands) {
    const bool isDefault = &command == &commands.front();
    synopses += fmt::format("\\fBnnc {}{}{}\\fR {}\n", isDefault ? "[" : "", command.name,
                            isDefault ? "]" : "", roff(command.synopsis));
    sections += fmt::format(".SS nnc {}\n{}{}.\n", command.name, llvm::toUpper(command.summary[0]),
                            roff(command.summary.substr(1)));
    for (const Option& option : listedOptions(command))
      sections += fmt::format(".TP\n\\fB{}\\fR \\fI{}\\fR\n\\&{}\n", roff(option.flag),
                              roff(option.valueName), roff(option.help));
  }
  return fmt::format(fmt::runtime(kManPage), fmt::arg("version", NNC_VERSION),
                     fmt::arg("synopses", synopses), fmt::arg("commands", sections));
}

std::string script(std::string_view form, const Commands& commands, const std::string& cases) {
  return fmt::format(fmt::runtime(form), fmt::arg("default", commands.front().name),
                     fmt::arg("names", namesOf(commands)), fmt::arg("cases", cases));
}

std::string bashCompletion(const Commands& commands) {
  std::string cases;
  for (const Command& command : commands) {
    std::vector<std::string_view> flags;
    for (const Option& option : listedOptions(command)) {
      flags.push_back(option.flag);
      if (!option.valueName.empty() && !takesFile(option))
        cases += fmt::format("  '{} {}') COMPREPLY=($(compgen -W '{}' -- \"$word\")); return ;;\n",
                             command.name, option.flag, choicesOf(option));
    }
    cases += fmt::format("  '{} '*) options='{}' ;;\n", command.name, fmt::join(flags, " "));
  }
  return script(kBash, commands, cases);
}

std::string zshSpecification(const Option& option) {
  std::string text =
      fmt::format("{}{}[{}]", option.repeats ? "*" : "", option.flag, escaped(option.help, "[]"));
  if (!option.valueName.empty())
    text += fmt::format(":{}:{}", escaped(option.valueName, ":"),
                        takesFile(option) ? "_files" : "(" + choicesOf(option) + ")");
  return '"' + escaped(text, "\"$`\\") + '"';
}

std::string zshCompletion(const Commands& commands) {
  std::string cases;
  for (const Command& command : commands) {
    cases += fmt::format("{}) _arguments \\\n", command.name);
    for (const Option& option : listedOptions(command))
      cases += fmt::format("  {} \\\n", zshSpecification(option));
    cases += "  ':MODEL:_files' ;;\n";
  }
  return script(kZsh, commands, cases);
}

std::string fishSpecification(const Option& option) {
  const llvm::StringRef name = llvm::StringRef(option.flag).ltrim('-');
  std::string text = fmt::format("-{} {}", name.size() == 1 ? 's' : 'l', name.str());
  if (!option.valueName.empty())
    text += takesFile(option) ? " -r" : fmt::format(" -x -a '{}'", choicesOf(option));
  return fmt::format("{} -d '{}'", text, escaped(option.help, "'\\"));
}

std::string fishCompletion(const Commands& commands) {
  std::string text;
  for (const Command& command : commands) {
    text += fmt::format("complete -c nnc -n __fish_use_subcommand -a {} -d '{}'\n", command.name,
                        escaped(command.summary, "'\\"));
    const std::string condition =
        &command == &commands.front()
            ? "not __fish_seen_subcommand_from " + namesOf(std::span(commands).subspan(1))
            : fmt::format("__fish_seen_subcommand_from {}", command.name);
    for (const Option& option : listedOptions(command))
      text += fmt::format("complete -c nnc -n '{}' {}\n", condition, fishSpecification(option));
  }
  return text;
}

} // namespace
} // namespace nnc

int main(int argc, char** argv) {
  const std::map<std::string_view, std::string (*)(const nnc::Commands&)> formats = {
      {"man", nnc::manPage},
      {"bash", nnc::bashCompletion},
      {"zsh", nnc::zshCompletion},
      {"fish", nnc::fishCompletion}};
  if (argc != 3 || !formats.contains(argv[1])) {
    std::cerr << "Usage: nnc-manual man|bash|zsh|fish FILE\n";
    return 2;
  }
  return (std::ofstream(argv[2]) << formats.at(argv[1])(nnc::allCommands())).flush() ? 0 : 1;
}

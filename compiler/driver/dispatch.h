#pragma once

#include "driver/command_line.h"

#include <string>
#include <vector>

namespace nnc {

/// The first is the default.
std::vector<Command> allCommands();

/// Does what the words after "nnc" ask for, reports any failure, and returns the exit status.
int runCommandLine(const std::vector<std::string>& words);

} // namespace nnc

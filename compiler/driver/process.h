#pragma once

#include <string>
#include <vector>

namespace nnc {

/// Makes this process the nnc command: sets its handlers for signals and for lack of memory, does
/// what the words after "nnc" ask for, and returns the exit status.
int runProcess(const std::vector<std::string>& words);

} // namespace nnc

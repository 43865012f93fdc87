#pragma once

#include <string>
#include <vector>

namespace nnc {

/// Does what the words after "nnc" ask for, reports any failure, and returns the exit status.
int runCommandLine(const std::vector<std::string>& words);

} // namespace nnc

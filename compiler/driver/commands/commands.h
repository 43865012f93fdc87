#pragma once

#include "driver/command_line.h"

namespace nnc {

/// What `nnc MODEL` does when no command is named.
Command compileCommand();
Command runCommand();
Command trainCommand();
Command evalCommand();
Command benchCommand();
Command showCommand();
Command visualizeCommand();
Command checkCommand();
Command exportCommand();

} // namespace nnc

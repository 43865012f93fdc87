#pragma once

#include "frontend/net/builtins.h"
#include "frontend/net/source.h"

namespace nnc::net {

enum class FileLosses { Keep, Skip };

/// Parses a `.net` file and those it uses, which it lists in `used`, and expands its net. Its
/// `onnx` layers call `applyModel`. Throws UserError.
Graph readNet(const Source& main, FileLosses losses, std::vector<std::string>& used,
              const ApplyModel& applyModel);

} // namespace nnc::net

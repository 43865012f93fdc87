#pragma once

#include "codegen/model_plan.h"
#include "driver/command_line.h"

namespace nnc {

std::vector<std::string> parameterNames(const Signature& signature);

/// The `names` that the option's patterns select; none if it is not given. A pattern matches a
/// parameter, or a layer and so all within it. `*` crosses dots. A pattern after `!` excludes: from
/// what the others select, or from everything if there are no others.
///
/// Throws UserError if a pattern matches nothing, or nothing is left.
std::vector<std::string> selectParameters(const Arguments& arguments, const Option& option,
                                          const std::vector<std::string>& names);

} // namespace nnc

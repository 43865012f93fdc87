#include "driver/training/data_options.h"

#include <filesystem>

namespace nnc {

bool isPath(const std::string& value) {
  // A long list of columns is too long for a name, which is no error here.
  std::error_code ignored;
  return std::filesystem::exists(value, ignored);
}

data::Request dataFiles(const Arguments& arguments, const Signature& signature) {
  data::Request request;
  request.paths = arguments.all(kData);
  request.labelSources = arguments.all(kLabels);
  request.columns = arguments.list(kColumns);
  if (request.paths.size() != signature.inputs.size())
    failUsage("the model needs one --data for each of its {} inputs, but got {}",
              signature.inputs.size(), request.paths.size());
  if (arguments.has(kLabels) && request.labelSources.size() != signature.labels.size())
    failUsage("the model needs one --labels for each of its {} losses, but got {}",
              signature.labels.size(), request.labelSources.size());
  return request;
}

} // namespace nnc

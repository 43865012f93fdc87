#include "driver/weights.h"

#include "compile/weights.h"
#include "driver/model_options.h"
#include "frontend/onnx/metadata.h"
#include "runtime/files.h"

namespace nnc {

bool hasWeights(const Arguments& arguments, const Signature& signature) {
  return arguments.has(kWeights) || carriesWeights(signature);
}

void requireWeights(const Arguments& arguments, const Signature& signature) {
  if (!hasWeights(arguments, signature))
    failUsage("{} does not carry its weights, so --weights FILE is required", arguments.model());
}

runtime::Parameters loadParameters(const Arguments& arguments, const nnc_model& model) {
  return loadParameters(model, arguments.text(kWeights));
}

data::Names namesIn(const runtime::Metadata& metadata) {
  const auto found = metadata.find(data::namesKey);
  return data::decodeNames(found == metadata.end() ? "" : found->second);
}

data::Names namesOfWeights(const Arguments& arguments) {
  if (const auto path = arguments.text(kWeights))
    return namesIn(runtime::SafetensorsFile(*path).metadata());
  const std::string& model = arguments.model();
  if (std::error_code ignored; !isOnnx(model) || !std::filesystem::is_regular_file(model, ignored))
    return {};
  return data::decodeNames(onnx::metadataEntry(runtime::MappedFile(model).bytes(), data::namesKey));
}

} // namespace nnc

#include "model.h"
#include "target.h"

namespace nnc::fuzz {

bool accepts(std::string_view bytes) {
  static const std::string externalData = scratchFile("weights.data", std::string(256, '\x3f'));
  return loaded(scratchFile("model.onnx", bytes)).has_value();
}

} // namespace nnc::fuzz

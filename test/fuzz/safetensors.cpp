#include "runtime/safetensors.h"

#include "target.h"

#include <nnc/nnc.hpp>

namespace nnc::fuzz {

bool accepts(std::string_view bytes) {
  try {
    const runtime::SafetensorsFile file(scratchFile("weights.safetensors", bytes));
    for (const auto& [name, tensor] : file.tensors()) {
      // A model asks only for shapes of its own, which are never absurd.
      double count = 1;
      for (const int64_t extent : tensor.shape)
        count *= static_cast<double>(extent);
      std::vector<float> values(count < 1e5 ? static_cast<size_t>(count) : 1);
      file.readFloats(name, values);
    }
    return true;
  } catch (const Error&) {
    return false;
  }
}

} // namespace nnc::fuzz

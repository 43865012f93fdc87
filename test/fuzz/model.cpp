#include "model.h"

#include "frontend/load_model.h"

namespace nnc::fuzz {

std::optional<Graph> loaded(const std::string& path) {
  try {
    return loadModel(path).graph;
  } catch (const UserError&) {
    return std::nullopt;
  }
}

} // namespace nnc::fuzz

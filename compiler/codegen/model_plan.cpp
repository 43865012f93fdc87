#include "codegen/model_plan.h"

namespace nnc {

std::vector<std::pair<std::string, const Routine*>> ModelPlan::routines() const {
  std::vector<std::pair<std::string, const Routine*>> present;
  const auto addIfPresent = [&](const char* name, const std::optional<Routine>& routine) {
    if (routine)
      present.emplace_back(name, &*routine);
  };
  addIfPresent("infer", infer);
  addIfPresent("pack", pack);
  if (training) {
    present.insert(present.end(), {{"gradients", &training->gradients},
                                   {"gradient_norm", &training->gradientNorm},
                                   {"sgd", &training->sgd},
                                   {"adam", &training->adam}});
    addIfPresent("probe", training->probe);
    addIfPresent("save_statistics", training->saveStatistics);
    addIfPresent("guard", training->guard);
  }
  return present;
}

} // namespace nnc

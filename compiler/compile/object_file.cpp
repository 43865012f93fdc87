#include "compile/object_file.h"

#include "compile/weights.h"

#include <llvm/Support/MemoryBuffer.h>

namespace nnc {

ObjectFile compileToObject(Graph model, const CompileOptions& options,
                           const ObjectOptions& object) {
  ModelPlan plan = planModel(model, options);
  model = Graph();
  if (!object.embedsWeights)
    leaveOutWeights(plan);
  else if (object.weightsFile || carriesWeights(plan.signature))
    embedWeights(plan, object.weightsFile, object.threads);
  ObjectFile file{.name = plan.name, .header = generateHeader(plan, options.machine, object.names)};
  file.code = generateCode(std::move(plan), options.machine, {object.format});
  return file;
}

} // namespace nnc

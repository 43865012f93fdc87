#include "source.h"

#include "codegen/c_names.h"
#include "codegen/object.h"
#include "compile/signature.h"
#include "compile/weights.h"
#include "driver/commands/commands.h"
#include "driver/int8_options.h"
#include "driver/training/parameter_patterns.h"
#include "driver/training/starting_weights.h"
#include "driver/training/train_options.h"
#include "driver/weights.h"

#include <llvm/Support/MemoryBuffer.h>
#include <nnc/nnc.hpp>

#include <mutex>
#include <unistd.h>

namespace nnc::python {
namespace {

std::shared_ptr<const nnc_pool> sharedPool(int threads) {
  static std::mutex mutex;
  // By process too, since the child of a fork has none of its parent's workers.
  static std::map<std::pair<pid_t, int>, std::weak_ptr<Pool>> pools;
  const std::scoped_lock lock(mutex);
  std::weak_ptr<Pool>& known = pools[{getpid(), threads}];
  std::shared_ptr<Pool> pool = known.lock();
  if (!pool)
    known = pool = std::make_shared<Pool>(threads);
  return {pool, pool->get()};
}

Arguments argumentsOf(const std::vector<std::string>& words, bool trains) {
  Arguments arguments = parseArguments(trains ? trainCommand() : compileCommand(), words);
  if (trains)
    refuseInt8InTraining(arguments);
  return arguments;
}

} // namespace

Source::Source(const std::vector<std::string>& words, bool trains)
    : arguments(argumentsOf(words, trains)), model(loadModel(arguments, modelOptions(arguments))),
      options(compileOptions(arguments, trains ? kDefaultTrainingBatch : model.graph.sizes.batch)),
      signature(signatureOf(model.graph)), pool(sharedPool(threadCount(arguments))) {
  options.name = toIdentifier(model.graph.name, "model");
  options.threads = pool->threads;
  options.train = trains;
  if (trains) {
    options.frozen = selectParameters(arguments, kFreeze, parameterNames(signature));
    signature = signatureOf(model.graph, options.frozen);
    StartingWeights(arguments, signature).forgetCarriedValues(model.graph, signature);
  } else {
    requireWeights(arguments, signature);
    calibration = quantizeIfAsked(arguments, model.graph);
    signature = signatureOf(model.graph);
  }
  if (!options.states.empty())
    separateState(signature, options.states);
}

std::string Source::describeMachine() const {
  std::string text = fmt::format("{} threads={}", options.machine.triple, *options.threads);
  for (const Cpu& cpu : options.machine.cpus)
    text += fmt::format(" {} {} L1={} L2={}", cpu.name, cpu.featureString(), cpu.target.level1Bytes,
                        cpu.target.level2Bytes);
  return text;
}

std::string Source::generateCode() const {
  ModelPlan plan = planModel(model.graph, options);
  plan.signature.parameters = signature.parameters; // As --reset has left them.
  leaveOutWeights(plan);
  return nnc::generateCode(std::move(plan), options.machine, {})->getBuffer().str();
}

JitModel Source::load(std::string_view code) const {
  JitModel::Values values;
  for (const ParameterInfo& info : signature.parameters)
    values.push_back(info.parameter.values);
  return {llvm::MemoryBuffer::getMemBufferCopy(code),
          ModelPlan{.name = options.name}.descriptorSymbol(), std::move(values)};
}

} // namespace nnc::python

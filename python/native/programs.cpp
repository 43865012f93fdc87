#include "programs.h"

#include "driver/training/starting_weights.h"
#include "driver/training/train_options.h"
#include "driver/weights.h"

#include <llvm/ADT/ScopeExit.h>

#include <nanobind/ndarray.h>

namespace nnc::python {
namespace {

template <typename Run>
nb::object inferOnArrays(const Interface& interface, const nb::tuple& inputs, Run run) {
  Call call(interface);
  if (!call.borrow(inputs, /*hasLabels=*/false))
    return nb::none();
  nb::object outputs = call.allocateOutputs();
  run(call.inference());
  call.finishOutputs();
  return outputs;
}

} // namespace

Program::Program(const Source& source, std::string_view code)
    : jit_(source.load(code)), pool_(source.pool), interface_(model(), source.signature) {}

void Program::checkSizes(size_t count, const std::vector<size_t>& sizes) const {
  ensure(sizes.size() == model().size_count, "each size has a value");
  runtime::checkSizes(model(), count, sizes.data());
}

InferenceProgram::InferenceProgram(const Source& source, std::string_view code)
    : Program(source, code) {
  const nb::gil_scoped_release released;
  packed_ =
      runtime::pack(model(), loadParameters(source.arguments, model()).block.floats(), pool_.get());
  jit_.forgetValues();
  sessions_.push_back(std::make_unique<runtime::Session>(model(), packed_.data(), pool_.get()));
}

nb::object InferenceProgram::infer(const nb::tuple& inputs) {
  return inferOnArrays(interface_, inputs, [&](const runtime::Inference& call) { run(call); });
}

void InferenceProgram::run(const runtime::Inference& call) {
  if (model().state_bytes > 0) {
    const nb::gil_scoped_release released;
    const std::scoped_lock lock(mutex_);
    sessions_.front()->infer(call);
    return;
  }
  // The GIL guards the list. Unlike a mutex, it cannot stay locked in the child of a fork.
  if (sessions_.empty())
    sessions_.push_back(std::make_unique<runtime::Session>(model(), packed_.data(), pool_.get()));
  std::unique_ptr<runtime::Session> session = std::move(sessions_.back());
  sessions_.pop_back();
  const auto giveBack = llvm::make_scope_exit([&] { sessions_.push_back(std::move(session)); });
  const nb::gil_scoped_release released;
  session->infer(call);
}

void InferenceProgram::reset(std::optional<size_t> stream) {
  if (model().state_bytes == 0)
    return;
  const nb::gil_scoped_release released;
  const std::scoped_lock lock(mutex_);
  if (stream)
    sessions_.front()->resetStream(*stream);
  else
    sessions_.front()->reset();
}

TrainingProgram::TrainingProgram(const Source& source, std::string_view code)
    : Program(source, code),
      trainer_(model(), optimizerOf(source.arguments), seedOf(source.arguments), pool_.get()) {
  StartingWeights(source.arguments, source.signature).loadInto(trainer_);
}

nb::object TrainingProgram::infer(const nb::tuple& inputs) {
  return inferOnArrays(interface_, inputs, [&](const runtime::Inference& call) {
    withTrainer([&](runtime::Trainer& trainer) { trainer.infer(call); });
  });
}

nb::object TrainingProgram::step(const nb::tuple& arrays) {
  Call call(interface_);
  if (!call.borrow(arrays, /*hasLabels=*/true))
    return nb::none();
  return nb::float_(
      withTrainer([&](runtime::Trainer& trainer) { return trainer.step(call.batch()); }));
}

nb::object TrainingProgram::measure(const nb::tuple& arrays) {
  Call call(interface_);
  if (!call.borrow(arrays, /*hasLabels=*/true))
    return nb::none();
  withTrainer([&](runtime::Trainer& trainer) {
    trainer.measure([&](const runtime::BatchVisitor& visit) { visit(call.batch()); });
  });
  return nb::bool_(true);
}

nb::dict TrainingProgram::parameters() {
  const std::vector<float> block = withTrainer([](const runtime::Trainer& trainer) {
    trainer.requireParameters();
    return std::vector(trainer.parameters().begin(), trainer.parameters().end());
  });
  nb::dict arrays;
  for (const nnc_parameter& parameter : runtime::parametersOf(model())) {
    const nnc_tensor& tensor = parameter.tensor;
    const std::vector<size_t> shape(tensor.shape, tensor.shape + tensor.rank);
    nb::ndarray<nb::numpy, const float> view(&block[parameter.offset], shape.size(), shape.data());
    arrays[tensor.name] = view.cast(nb::rv_policy::reference).attr("copy")();
  }
  return arrays;
}

} // namespace nnc::python

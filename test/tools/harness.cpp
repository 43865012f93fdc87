#include "harness.h"

#include "codegen/model_plan.h"
#include "frontend/layers/dropout.h"
#include "passes/differentiate.h"
#include "remote_program.h"
#include "runtime/executor.h"
#include "support/error.h"

#include <nnc/nnc.hpp>

#include <algorithm>
#include <deque>
#include <random>
#include <thread>

namespace nnc::test {
namespace {

using Buffers = std::vector<GuardedBuffer*>;

void shuffledParallelFor(void* context, size_t tasks, nnc_task_fn run, void* argument) {
  const auto workers = static_cast<size_t>(static_cast<const nnc_pool*>(context)->threads);
  std::vector<size_t> order = allAxes(tasks);
  std::ranges::shuffle(order, std::minstd_rand(tasks));
  std::vector<std::jthread> threads;
  threads.reserve(workers);
  for (size_t worker = 0; worker < workers; ++worker)
    threads.emplace_back([&, worker] {
      for (size_t i = worker; i < tasks; i += workers)
        run(argument, order[i], static_cast<int>(worker));
    });
}

DType typeOf(const nnc_tensor& tensor) {
  return std::ranges::find(allDTypes(), tensor.type,
                           [](const DTypeInfo& type) { return codeOf(type.dtype); })
      ->dtype;
}

void store(const Elements& elements, DType dtype, void* place) {
  std::ranges::copy(Literal(dtype, elements).bytes(), static_cast<std::byte*>(place));
}

Elements load(const GuardedBuffer& buffer, DType dtype = DType::F32) {
  const std::span bytes(static_cast<const std::byte*>(buffer.data()), buffer.size());
  if (dtype == DType::Bool &&
      std::ranges::any_of(bytes, [](std::byte x) { return x > std::byte{1}; }))
    fail("a bool is neither 0 nor 1");
  return Literal::ofBytes(dtype, bytes).numbers();
}

std::span<float> placeOf(const nnc_parameter& parameter, const GuardedBuffer& block) {
  return {static_cast<float*>(block.data()) + parameter.offset, parameter.tensor.size};
}

Elements load(const nnc_parameter& parameter, const GuardedBuffer& block) {
  const std::span<float> place = placeOf(parameter, block);
  return {place.begin(), place.end()};
}

std::span<const nnc_parameter> parametersOf(const nnc_model& model) {
  return {model.parameters, model.parameter_count};
}

/// Owns the buffers of a sequence of calls.
class Harness {
public:
  explicit Harness(const Trial& trial) : trial_(trial), model_(trial.model) {}

  GuardedBuffer* bytes(const std::string& name, size_t size) {
    return &buffers_.emplace_back(name, size, trial_.guarded);
  }
  GuardedBuffer* floats(const std::string& name, size_t count) {
    return bytes(name, count * sizeof(float));
  }
  GuardedBuffer* roomFor(const Result& result) {
    const int64_t size = elementCount(dimsAt(result.value->shape, trial_.sizes));
    return bytes(result.name, static_cast<size_t>(size * bytesOf(result.value->dtype)));
  }

  GuardedBuffer* filled(const std::string& name, DType dtype, const Elements& elements) {
    GuardedBuffer* buffer = bytes(name, elements.size() * bytesOf(dtype));
    store(elements, dtype, buffer->data());
    return buffer;
  }
  static GuardedBuffer* readOnly(GuardedBuffer* buffer) {
    buffer->makeReadOnly();
    return buffer;
  }

  GuardedBuffer* parameters() {
    GuardedBuffer* block = floats("the parameters", model_.parameters_size);
    for (const nnc_parameter& parameter : parametersOf(model_))
      store(trial_.sources.at(parameter.tensor.name), DType::F32,
            placeOf(parameter, *block).data());
    return block;
  }

  GuardedBuffer* packedWeights() {
    GuardedBuffer* packed = bytes("the packed weights", model_.packed_bytes);
    call("pack", model_.pack, {readOnly(parameters()), packed}, 1);
    return readOnly(packed);
  }

  void addInputs(Buffers& arguments) {
    for (const nnc_tensor& input : std::span(model_.inputs, model_.input_count))
      arguments.push_back(source(input));
  }
  void addInputsAndLabels(Buffers& arguments) {
    addInputs(arguments);
    for (const nnc_label& label : std::span(model_.training->labels, model_.training->label_count))
      arguments.push_back(source(label.tensor));
  }

  /// Adds the sizes and any state to the arguments, and calls with the trial's count.
  void callOnSamples(const std::string& name, const nnc_function& function, Buffers arguments,
                     GuardedBuffer* state = nullptr) {
    Elements sizes;
    for (const nnc_size& size : std::span(model_.sizes, model_.size_count))
      sizes.push_back(trial_.sizes[size.name]);
    const DType type = trial_.remote != nullptr ? trial_.remote->sizeType() : DType::U64;
    if (!sizes.empty())
      arguments.push_back(readOnly(filled("the sizes", type, sizes)));
    if (state != nullptr)
      arguments.push_back(state);
    call(name, function, arguments, static_cast<size_t>(trial_.sizes.batch));
  }

  void call(const std::string& name, const nnc_function& function, const Buffers& arguments,
            size_t count) const {
    const int status = function.gpu != nullptr ? callOnGpu(function, arguments, count)
                       : trial_.remote != nullptr
                           ? trial_.remote->call(name, arguments, count, trial_.threads)
                           : callHere(name, function, arguments, count);
    if (status != NNC_OK)
      throw CallError(name, status);
  }

private:
  GuardedBuffer* source(const nnc_tensor& tensor) {
    return readOnly(filled(tensor.name, typeOf(tensor), trial_.sources.at(tensor.name)));
  }

  int callOnGpu(const nnc_function& function, const Buffers& arguments, size_t count) const {
    runtime::Executor executor(model_, nullptr);
    for (const GuardedBuffer* buffer : arguments)
      executor.pass({buffer != nullptr ? buffer->data() : nullptr});
    try {
      if (&function == &model_.infer)
        runtime::checkSizes(model_, count, static_cast<const size_t*>(arguments.back()->data()));
      executor.call(function, count);
    } catch (const Error& error) {
      if (error.code() != NNC_ERROR_SIZE && error.code() != NNC_ERROR_INDEX)
        throw;
      return error.code();
    }
    return NNC_OK;
  }

  int callHere(const std::string& name, const nnc_function& function, const Buffers& arguments,
               size_t count) const {
    nnc_pool pool{trial_.threads, &pool, shuffledParallelFor};
    const auto threads = static_cast<size_t>(std::max(pool.threads, 1));
    const GuardedBuffer workspace("the workspace of " + name,
                                  function.workspace_bytes + threads * function.scratch_bytes,
                                  trial_.guarded);
    std::vector<void*> pointers;
    pointers.reserve(arguments.size());
    for (const GuardedBuffer* buffer : arguments)
      pointers.push_back(buffer != nullptr ? buffer->data() : nullptr);
    return function.call(pointers.data(), count, workspace.data(), workspace.size(),
                         pool.threads > 0 ? &pool : nullptr);
  }

  const Trial& trial_;
  const nnc_model& model_;
  std::deque<GuardedBuffer> buffers_;
};

NamedElements infer(const Trial& trial, const Graph& meaning, GuardedBuffer* weights,
                    GuardedBuffer* state = nullptr) {
  const nnc_model& model = trial.model;
  Harness harness(trial);
  Buffers arguments = {weights};
  harness.addInputs(arguments);
  for (const Result& output : meaning.results)
    arguments.push_back(harness.roomFor(output));
  harness.callOnSamples("infer", model.infer, arguments, state);

  NamedElements results;
  for (size_t i = 0; i < model.output_count; ++i)
    results[model.outputs[i].name] =
        load(*arguments[1 + model.input_count + i], typeOf(model.outputs[i]));
  return results;
}

/// Where a piece of a tensor lies in the whole: `rows` runs, each `length` long and `stride` apart.
struct Cut {
  Cut(const Shape& shape, const Sizes& whole, const std::string& size, Interval steps) {
    const auto time =
        std::ranges::find_if(shape, [&](const Extent& n) { return n.dependsOn(size); });
    const auto elementsUpTo = [&](int64_t end) {
      Sizes sizes = whole;
      sizes.set(size, end);
      return elementCount(dimsAt({time, shape.end()}, sizes));
    };
    rows = elementCount(dimsAt({shape.begin(), time}, whole));
    stride = elementsUpTo(whole[size]);
    start = time == shape.end() ? 0 : elementsUpTo(steps.low);
    length = elementsUpTo(steps.high + 1) - start;
  }

  /// The position in the whole of the piece's element `i`.
  size_t operator[](int64_t i) const { return i / length * stride + start + i % length; }

  int64_t rows, stride, start, length;
};

} // namespace

NamedElements runInference(const Trial& trial, const Graph& meaning) {
  Harness harness(trial);
  return infer(trial, meaning, harness.packedWeights());
}

NamedElements runInPieces(const Trial& trial, const Graph& meaning, const std::string& size,
                          const Dims& pieces) {
  Harness harness(trial);
  GuardedBuffer* weights = harness.packedWeights();
  GuardedBuffer* state =
      harness.filled("the state", DType::U8, Elements(trial.sizes.batch * trial.model.state_bytes));
  NamedElements outputs;
  Interval steps{0, -1};
  for (const int64_t length : pieces) {
    steps = {steps.high + 1, steps.high + length};
    NamedElements inputs;
    for (const Value input : meaning.nodesOf(Op::Input)) {
      const Cut cut(input->shape, trial.sizes, size, steps);
      for (int64_t i = 0; i < cut.rows * cut.length; ++i)
        inputs[input->name].push_back(trial.sources.at(input->name)[cut[i]]);
    }
    Trial piece{trial.model, trial.remote, inputs, trial.sizes, trial.threads, trial.guarded};
    piece.sizes.set(size, length);
    const NamedElements results = infer(piece, meaning, weights, state);
    for (const Result& output : meaning.results) {
      const Cut cut(output.value->shape, trial.sizes, size, steps);
      outputs[output.name].resize(cut.rows * cut.stride);
      for (int64_t i = 0; i < cut.rows * cut.length; ++i)
        outputs[output.name][cut[i]] = results.at(output.name)[i];
    }
  }
  return outputs;
}

NamedElements runWithoutTensors(const Trial& trial, const Graph& /*meaning*/) {
  Harness harness(trial);
  Buffers arguments = {harness.packedWeights()};
  arguments.resize(1 + trial.model.input_count + trial.model.output_count,
                   harness.bytes("a tensor of a call that must be refused", 0));
  harness.callOnSamples("infer", trial.model.infer, arguments);
  return {};
}

NamedElements runGradients(const Trial& trial, const Graph& /*meaning*/) {
  const nnc_training& training = *trial.model.training;
  Harness harness(trial);
  GuardedBuffer* parameters = harness.parameters();
  GuardedBuffer* gradients = harness.floats("the gradients", training.trainable_size);
  GuardedBuffer* loss = harness.floats("the loss", 1);
  Elements dropout;
  for (const std::string_view name : {kRandomKey, kFirstSample}) {
    const auto given = trial.sources.find(std::string(name));
    dropout.push_back(given == trial.sources.end() ? 0 : given->second.front());
  }

  Buffers arguments = {parameters, gradients, loss,
                       Harness::readOnly(harness.filled("the dropout key", DType::I32, dropout)),
                       nullptr};
  harness.addInputsAndLabels(arguments);
  harness.callOnSamples("gradients", training.gradients, arguments);

  NamedElements results = {{kMeanLossName, load(*loss)}};
  for (const nnc_parameter& parameter : parametersOf(trial.model)) {
    results[updateName(parameter.tensor.name)] = load(parameter, *parameters);
    if (parameter.offset < training.trainable_size)
      results[gradientName(parameter.tensor.name)] = load(parameter, *gradients);
  }
  return results;
}

NamedElements runProbe(const Trial& trial, const Graph& meaning) {
  Harness harness(trial);
  Buffers arguments = {Harness::readOnly(harness.parameters())};
  harness.addInputsAndLabels(arguments);
  std::map<std::string, GuardedBuffer*> probes;
  for (const nnc_parameter& parameter : parametersOf(trial.model))
    if (const auto probe = std::ranges::find(meaning.results, parameter.tensor.name, &Result::name);
        probe != meaning.results.end())
      arguments.push_back(probes[probe->name] = harness.roomFor(*probe));
  harness.callOnSamples("probe", trial.model.training->probe, arguments);

  NamedElements results;
  for (const auto& [name, buffer] : probes)
    results[name] = load(*buffer);
  return results;
}

NamedElements runUpdate(const Trial& trial, const Graph& meaning) {
  Harness harness(trial);
  Buffers arguments;
  std::map<std::string, GuardedBuffer*> buffers;
  for (const Value input : meaning.nodesOf(Op::Input)) {
    GuardedBuffer* buffer = harness.filled(input->name, DType::F32, trial.sources.at(input->name));
    const bool isUpdated = std::ranges::count(meaning.results, input->name, &Result::name) != 0;
    arguments.push_back(buffers[input->name] = isUpdated ? buffer : Harness::readOnly(buffer));
  }
  for (const Result& result : meaning.results)
    if (!buffers.contains(result.name))
      arguments.push_back(buffers[result.name] = harness.roomFor(result));

  const nnc_training& training = *trial.model.training;
  const std::map<std::string, nnc_function> functions = {
      {"gradient_norm", training.gradient_norm}, {"sgd", training.sgd}, {"adam", training.adam}};
  harness.call(meaning.name, functions.at(meaning.name), arguments, 1);

  NamedElements results;
  for (const Result& result : meaning.results)
    results[result.name] = load(*buffers.at(result.name));
  return results;
}

} // namespace nnc::test

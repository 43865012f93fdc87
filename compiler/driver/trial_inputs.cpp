#include "driver/trial_inputs.h"

#include "check/seeded_sources.h"
#include "compile/bounds.h"
#include "compile/signature.h"
#include "driver/data_shapes.h"
#include "graph/sizes.h"

#include <numeric>

namespace nnc {
namespace {

/// The interpreter takes a tensor without a batch axis only once in a call.
int64_t samplesInCall(const Signature& signature, int64_t batch) {
  return std::ranges::any_of(signature.tensors(), &TensorInfo::isRepeated) ? 1 : batch;
}

Elements elementsAt(const void* place, const TensorInfo& tensor, const Sizes& sizes) {
  const int64_t bytes = elementCount(dimsAt(tensor.shape, sizes)) * bytesOf(tensor.dtype);
  return Literal::ofBytes(tensor.dtype,
                          {static_cast<const std::byte*>(place), static_cast<size_t>(bytes)})
      .numbers();
}

/// The batch becomes a number, which makes each whole tensor one sample.
TrialInputs oneCall(const Graph& graph, const Signature& signature, const data::Request& files) {
  const WholeInputs whole =
      readWholeInputs({.inputs = signature.inputs, .bounds = graph.sizes}, files);
  NamedElements inputs;
  for (size_t i = 0; const TensorInfo& input : signature.inputs)
    inputs[input.name] = elementsAt(whole.inputs[i++].tensors().front(), input, whole.sizes);
  return {substituteSizes(graph, {{std::string(kBatchName), whole.sizes.batch}}),
          whole.sizes.withBatch(1), 1,
          [inputs = std::move(inputs)](int64_t, int64_t) { return inputs; }};
}

} // namespace

TrialInputs randomInputs(Graph graph, const Sizes& sizes, const runtime::Random& random) {
  requireBounds(graph);
  if (!takesSizes(graph, sizes))
    fail("the model's layers cannot take these sizes; choose others with --size or --batch");
  const Sizes ofCall = sizes.withBatch(samplesInCall(signatureOf(graph), sizes.batch));
  const auto read = [=, inputs = graph.nodesOf(Op::Input)](int64_t first, int64_t count) {
    NamedElements elements;
    for (const Value input : inputs)
      elements[input->name] = seededElements(input, sizes.withBatch(count), random.split(first));
    return elements;
  };
  return {std::move(graph), ofCall, std::nullopt, read};
}

TrialInputs inputsFromFiles(Graph graph, const data::Request& files, int64_t batch) {
  const Signature unfitted = signatureOf(graph);
  graph = fittedToData(std::move(graph), unfitted, {&files, 1});
  const Signature signature = signatureOf(graph);
  if (isOneCall(unfitted, files))
    return oneCall(graph, signature, files);

  const data::Request request = requestForSamples(signature, files);
  const auto data = std::make_shared<const data::Dataset>(request);
  const Sizes sizes = sizesOf(request, graph.sizes.withBatch(samplesInCall(signature, batch)));
  const auto read = [=, inputs = signature.inputs](int64_t first, int64_t count) {
    std::vector<size_t> samples(count);
    std::iota(samples.begin(), samples.end(), first);
    data::Batch group;
    data->read(samples, group);
    NamedElements elements;
    for (size_t i = 0; const TensorInfo& input : inputs)
      elements[input.name] = elementsAt(group.tensors()[i++], input, sizes.withBatch(count));
    return elements;
  };
  return {std::move(graph), sizes, static_cast<int64_t>(data->size()), read,
          [data](size_t sample) { return data->origin(sample); }};
}

} // namespace nnc

#pragma once

#include "codegen/model_plan.h"
#include "data/dataset.h"

/// How the data in files gives a model its run-time sizes. `files` is always a request that has no
/// tensors yet.
namespace nnc {

/// The model, made for all of these data sets, which hold the signature's inputs and labels. A size
/// with one value and no bound becomes that number; any other without a bound gets the largest.
/// Fails if the data is above a bound.
Graph fittedToData(Graph model, const Signature& signature, std::span<const data::Request> files);

/// `files`, for samples of the signature's inputs and labels at the sizes that the data has.
data::Request requestForSamples(const Signature& signature, data::Request files);

/// `sizes` with the values that such a request found in the data. The batch stays.
Sizes sizesOf(const data::Request& request, Sizes sizes);

/// Fails unless a data set can be read sample by sample for this model.
void requireSamplesFirst(const Signature& signature, std::string_view command);

/// Whether the data is one call's, or else a run of samples that any number of calls may share.
bool isOneCall(const Signature& signature, const data::Request& files);

/// The inputs of one call, each with all its samples.
struct WholeInputs {
  Sizes sizes;
  /// Each has one tensor.
  std::vector<data::Batch> inputs;
};

WholeInputs readWholeInputs(const Signature& signature, const data::Request& files);

/// As generated code takes them: the values of the sizes in `bounds` but the batch.
std::vector<size_t> sizesArgument(const Sizes& bounds, const Sizes& values);

} // namespace nnc

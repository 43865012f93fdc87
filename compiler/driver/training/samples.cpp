#include "driver/training/samples.h"

#include "compile/signature.h"
#include "driver/data_shapes.h"
#include "driver/training/data_options.h"

#include <algorithm>
#include <cmath>

namespace nnc {
namespace {

Samples holdOut(const data::Dataset& all, double share, uint64_t seed) {
  const auto count =
      std::max<size_t>(1, static_cast<size_t>(std::round(share * static_cast<double>(all.size()))));
  if (count >= all.size())
    fail("--validate {} leaves none of the {} samples for training", share, all.size());
  // The epochs' shuffles have the keys from 1 on.
  std::vector<size_t> order = shuffledIndices(all.size(), seed, 0);
  const std::span validation = std::span(order).first(count);
  const std::span training = std::span(order).subspan(count);
  std::ranges::sort(validation);
  std::ranges::sort(training);
  return {all.subset(training), all.subset(validation)};
}

} // namespace

std::vector<data::Request> sampleFiles(const Arguments& arguments, const TrainSettings& settings,
                                       const Graph& model) {
  data::Request training = dataFiles(arguments, model);
  training.split = data::Split::Training;
  if (settings.heldOut || !arguments.has(kValidate))
    return {training};

  data::Request validation = training;
  validation.paths = arguments.all(kValidate);
  validation.split = data::Split::Test;
  validation.classesAreLearned = true;
  if (arguments.has(kValidateLabels))
    validation.labelSources = arguments.all(kValidateLabels);
  else if (std::ranges::any_of(validation.labelSources, isPath))
    failUsage("the labels are in a file, so --validate PATH needs --validate-labels FILE");
  if (validation.paths.size() != training.paths.size())
    failUsage("--validate needs as many paths as --data");
  return {training, validation};
}

Samples openSamples(const Arguments& arguments, const TrainSettings& settings, const Graph& model,
                    data::Names names, bool classesAreLearned) {
  const Signature signature = signatureOf(model);
  std::vector<data::Request> files = sampleFiles(arguments, settings, model);
  files.front().classesAreLearned = classesAreLearned;
  files.front().names = std::move(names);
  data::Dataset training(requestForSamples(signature, files.front()));
  if (settings.heldOut)
    return holdOut(training, *settings.heldOut, settings.plan.seed);
  if (files.size() == 1)
    return {std::move(training)};
  files.back().names = training.names();
  return {std::move(training), data::Dataset(requestForSamples(signature, files.back()))};
}

} // namespace nnc

#include "driver/training/samples.h"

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

Samples openSamples(const Arguments& arguments, const TrainSettings& settings,
                    const nnc_model& model, data::Names names) {
  data::Request request =
      withDataOptions({.inputs = {model.inputs, model.input_count},
                       .outputs = {model.outputs, model.output_count},
                       .labels = {model.training->labels, model.training->label_count},
                       .split = data::Split::Training,
                       .names = std::move(names)},
                      arguments);
  data::Dataset training(request);
  if (settings.heldOut)
    return holdOut(training, *settings.heldOut, settings.plan.seed);
  if (!arguments.has(kValidate))
    return {std::move(training)};

  request.paths = arguments.all(kValidate);
  request.split = data::Split::Test;
  request.names = training.names();
  if (arguments.has(kValidateLabels))
    request.labelSources = arguments.all(kValidateLabels);
  else if (std::ranges::any_of(request.labelSources, isPath))
    failUsage("the labels are in a file, so --validate PATH needs --validate-labels FILE");
  if (request.paths.size() != request.inputs.size())
    failUsage("--validate needs as many paths as --data");
  return {std::move(training), data::Dataset(request)};
}

} // namespace nnc

#include "driver/int8_options.h"

#include "compile/signature.h"
#include "driver/data_shapes.h"
#include "driver/model_options.h"
#include "driver/report.h"
#include "driver/training/data_options.h"
#include "driver/weights.h"
#include "graph/access.h"
#include "quantizer/quantizer.h"

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>

#include <algorithm>
#include <deque>
#include <iostream>

namespace nnc {
namespace {

/// More hardly change the ranges.
constexpr size_t kMostSamples = 128;
constexpr size_t kMostNames = 8;

/// Samples of the files of --calibrate, evenly spaced, since files are often sorted by class.
class CalibrationFiles {
public:
  CalibrationFiles(const Arguments& arguments, const Graph& model)
      : data_{.weightsFile = arguments.text(kWeights), .threads = threadCount(arguments)} {
    data::Request files = inputFiles(arguments, kCalibrate, model);
    files.names = namesOfWeights(arguments);
    files.split = data::Split::Training;
    files.onePass = true;
    const Signature signature{.inputs = signatureOf(model).inputs, .bounds = model.sizes};
    if (files.paths.size() != signature.inputs.size())
      failUsage("the model needs one --calibrate for each of its {} inputs, but got {}",
                signature.inputs.size(), files.paths.size());
    if (std::ranges::all_of(signature.inputs, &TensorInfo::hasSamplesFirst))
      readSamples(signature, files);
    else
      readOneCall(signature, files);
  }

  const CalibrationData& data() const { return data_; }
  const std::string& origin(size_t sample) const { return origins_[sample]; }

private:
  void readSamples(const Signature& signature, const data::Request& files) {
    const data::Request request = requestForSamples(signature, files);
    const data::Dataset all(request);
    if (all.size() == 0)
      fail("{} has no samples", files.paths.front());
    data_.sizes = sizesOf(request, signature.bounds.withBatch(1));
    const size_t count = std::min(all.size(), kMostSamples);
    for (size_t i = 0; i < count; ++i) {
      const size_t sample = i * all.size() / count;
      data::Batch& batch = batches_.emplace_back();
      all.read({&sample, 1}, batch);
      data_.samples.emplace_back(batch.tensors().begin(), batch.tensors().end());
      origins_.push_back(all.origin(sample));
    }
  }

  void readOneCall(const Signature& signature, const data::Request& files) {
    WholeInputs whole = readWholeInputs(signature, files);
    data_.sizes = whole.sizes;
    CalibrationData::Sample& call = data_.samples.emplace_back();
    for (data::Batch& input : whole.inputs)
      call.push_back(batches_.emplace_back(std::move(input)).tensors().front());
    origins_.push_back(files.paths.front());
  }

  CalibrationData data_;
  std::deque<data::Batch> batches_;
  std::vector<std::string> origins_;
};

void printNames(std::string_view heading, std::span<const std::string> names) {
  if (names.empty())
    return;
  const size_t shown = std::min(names.size(), kMostNames);
  const std::string rest =
      shown == names.size() ? "" : fmt::format(", and {} more", names.size() - shown);
  std::cerr << printable(
                   fmt::format("  {}: {}{}", heading, fmt::join(names.first(shown), ", "), rest))
            << '\n';
}

void printLayers(const std::vector<LayerVerdict>& layers) {
  using enum LayerVerdict::Kind;
  std::map<LayerVerdict::Kind, std::vector<std::string>> names;
  double all = 0;
  double inInt8 = 0;
  for (const auto& [layer, kind, multiplications] : layers) {
    names[kind].push_back(layer.label.empty() ? layer.kind : layer.label);
    all += multiplications;
    inInt8 += kind == Quantized ? multiplications : 0;
  }
  std::cerr << fmt::format("int8: {} of {} layers with float weights, and {:.0f}% of their work\n",
                           names[Quantized].size(), layers.size(),
                           100 * inInt8 / std::max(all, 1.0));
  printNames("float32, as int8 would be no faster", names[GainsNoSpeed]);
  printNames("float32, to keep the accuracy", names[LosesAccuracy]);
  printNames("float32, as the data gave them only zeros", names[SawOnlyZeros]);
}

void report(const Calibration& calibration, const CalibrationFiles& files) {
  printLayers(calibration.layers);
  std::vector<std::string> outliers(calibration.outliers.size());
  std::ranges::transform(calibration.outliers, outliers.begin(),
                         [&](size_t sample) { return files.origin(sample); });
  printNames("left out, as far outside the other samples", outliers);
  const size_t samples = files.data().samples.size() - outliers.size();
  for (const auto& [output, error, keptTop] : calibration.deviations)
    std::cerr << fmt::format(
        "  on {} sample{}, '{}' moved by {:.1f}% of its standard deviation{}\n", samples,
        samples == 1 ? "" : "s", printable(output), 100 * error,
        keptTop ? fmt::format(", and {} kept their top score", *keptTop) : "");
}

/// For each site the ends of its range, its means and a semicolon, in brackets.
std::string textOf(const Statistics& statistics) {
  std::string text;
  for (const auto& [range, means] : statistics)
    text += fmt::format("{},{};", range.low, fmt::join(joined({range.high}, means), ","));
  return "[" + text + "]";
}

Statistics statisticsIn(llvm::StringRef text) {
  Statistics statistics;
  for (text = text.trim("[]"); !text.empty(); text = text.split(';').second) {
    std::vector<float> numbers;
    for (const std::string& word : splitAtCommas(text.split(';').first))
      if (!llvm::to_float(word, numbers.emplace_back()))
        failUsage("{} takes numbers, not '{}'", kCalibrated.flag, word);
    numbers.resize(std::max<size_t>(numbers.size(), 2));
    statistics.push_back({{numbers[0], numbers[1]}, {numbers.begin() + 2, numbers.end()}});
  }
  return statistics;
}

Statistics calibrateAndReport(const Arguments& arguments, const Graph& model) {
  requireWeights(arguments, signatureOf(model));
  const CalibrationFiles files(arguments, model);
  const Calibration calibration = calibrate(model, files.data());
  report(calibration, files);
  return calibration.statistics;
}

} // namespace

bool asksForInt8(const Arguments& arguments) {
  return arguments.text(kPrecision) == "int8";
}

void refuseInt8InTraining(const Arguments& arguments) {
  if (asksForInt8(arguments))
    failUsage("--precision int8 is for inference; train in f32 or bf16, and quantise afterwards");
}

void checkInt8Options(const Arguments& arguments, bool usesGpu) {
  if (arguments.has(kTrain))
    refuseInt8InTraining(arguments);
  const bool hasData = arguments.has(kCalibrate) || arguments.has(kCalibrated);
  if (!asksForInt8(arguments) && hasData)
    failUsage("--calibrate is for --precision int8");
  if (asksForInt8(arguments) && usesGpu)
    failUsage("--precision int8 is for CPUs; a GPU takes f32, tf32 or bf16");
  if (asksForInt8(arguments) && arguments.has(kStream))
    failUsage(
        "--precision int8 does not go with --stream, whose windows read earlier steps as floats");
  if (asksForInt8(arguments) && !hasData)
    failUsage("--precision int8 needs --calibrate PATH, with samples like those that the model "
              "will get; a file that is already quantised needs neither");
}

std::string quantizeIfAsked(const Arguments& arguments, Graph& model) {
  if (!asksForInt8(arguments))
    return {};
  const std::optional<std::string> known = arguments.text(kCalibrated);
  const Statistics statistics = known ? statisticsIn(*known) : calibrateAndReport(arguments, model);
  model = quantized(model, statistics);
  return textOf(statistics);
}

} // namespace nnc

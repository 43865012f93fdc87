#include "compile/signature.h"
#include "driver/commands/commands.h"
#include "driver/data_shapes.h"
#include "driver/int8_options.h"
#include "driver/model_options.h"
#include "driver/output_file.h"
#include "driver/report.h"
#include "driver/training/data_options.h"
#include "driver/training/evaluator.h"
#include "driver/weights.h"

#include <llvm/Support/JSON.h>
#include <nnc/nnc.hpp>

#include <cmath>
#include <iostream>

namespace nnc {
namespace {

namespace json = llvm::json;

constexpr size_t kMaxPrintedClasses = 30;

struct Measure {
  const char* heading;
  const char* key;
  ClassScore::Measure ofClass;

  /// That of the positive class if there are two, and else the mean.
  double overall(const ClassScore& score) const {
    return score.classes() == 2 ? (score.*ofClass)(1) : score.meanOverClasses(ofClass);
  }
};

std::vector<Measure> measuresOf(const ClassScore& score) {
  std::vector<Measure> measures{{"precision", "precision", &ClassScore::precision},
                                {"recall", "recall", &ClassScore::recall},
                                {"F1", "f1", &ClassScore::f1}};
  if (score.isOfPixels())
    measures.push_back({"IoU", "iou", &ClassScore::iou});
  return measures;
}

std::string percent(double share) {
  return fmt::format("{:.2f}%", 100 * share);
}

/// The names that the data gave the classes, or else their numbers.
std::vector<std::string> classNames(const ClassScore& score, const std::string& output,
                                    const data::Names& names) {
  const auto named = names.classes.find(output);
  const bool hasNames = named != names.classes.end() && named->second.size() == score.classes();
  std::vector<std::string> result(score.classes());
  for (size_t i = 0; i < result.size(); ++i)
    result[i] = hasNames ? jsonText(named->second[i]) : std::to_string(i);
  return result;
}

void printConfusion(const ClassScore& score, const std::vector<std::string>& classes) {
  std::vector<Table::Column> columns{{"true \\ predicted"}};
  for (const std::string& name : classes)
    columns.push_back({name, true});
  Table table(std::move(columns));
  for (size_t truth = 0; truth < classes.size(); ++truth) {
    std::vector<std::string> row{classes[truth]};
    for (uint64_t count : score.confusion()[truth])
      row.push_back(std::to_string(count));
    table.add(std::move(row));
  }
  std::cout << '\n';
  table.print(std::cout);
}

void printByClass(const ClassScore& score, const std::vector<std::string>& classes) {
  std::vector<Table::Column> columns{{"class"}};
  for (const Measure& measure : measuresOf(score))
    columns.push_back({measure.heading, true});
  Table table(std::move(columns));
  for (size_t i = 0; i < classes.size(); ++i) {
    std::vector<std::string> row{classes[i]};
    for (const Measure& measure : measuresOf(score))
      row.push_back(percent((score.*measure.ofClass)(i)));
    table.add(std::move(row));
  }
  std::cout << '\n';
  table.print(std::cout);
}

void printScore(const OutputScore& each, const data::Names& names) {
  if (const auto* score = std::get_if<ValueScore>(&each.score)) {
    std::cout << fmt::format("RMSE      {:.6g}\nR²        {:.6f}\n", score->rmse(),
                             score->rSquared());
    return;
  }
  const auto& score = std::get<ClassScore>(each.score);
  const auto printLine = [](std::string_view heading, const std::string& value) {
    std::cout << fmt::format("{:<10}{}\n", heading, value);
  };
  printLine("accuracy", percent(score.accuracy()));
  if (score.classes() > ClassScore::kTop)
    printLine("top-5", percent(score.topAccuracy()));
  for (const Measure& measure : measuresOf(score))
    printLine(measure.heading, percent(measure.overall(score)));
  if (const auto auc = score.auc())
    printLine("AUC", fmt::format("{:.4f}", *auc));
  if (score.classes() > kMaxPrintedClasses)
    return;
  const std::vector<std::string> classes = classNames(score, each.output, names);
  printConfusion(score, classes);
  printByClass(score, classes);
}

void printText(const Evaluation& evaluation, const data::Names& names) {
  std::cout << fmt::format("samples   {}\nloss      {:.6g}\n", evaluation.samples, evaluation.loss);
  for (const OutputScore& each : evaluation.scores) {
    if (evaluation.scores.size() > 1)
      std::cout << fmt::format("\n{}:\n", printable(each.output));
    printScore(each, names);
  }
}

json::Object toJson(const OutputScore& each, const data::Names& names) {
  if (const auto* score = std::get_if<ValueScore>(&each.score))
    return json::Object{{"rmse", score->rmse()}, {"r2", score->rSquared()}};
  const auto& score = std::get<ClassScore>(each.score);
  json::Object object{{"accuracy", score.accuracy()},
                      {"classes", classNames(score, each.output, names)}};
  if (score.classes() > ClassScore::kTop)
    object["top5"] = score.topAccuracy();
  for (const Measure& measure : measuresOf(score))
    object[measure.key] = measure.overall(score);
  if (const auto auc = score.auc())
    object["auc"] = *auc;
  if (!score.confusion().empty())
    object["confusion"] = score.confusion();
  return object;
}

void printAsJson(const Evaluation& evaluation, const data::Names& names) {
  json::Object object{{"samples", evaluation.samples}, {"loss", evaluation.loss}};
  json::Object outputs;
  for (const OutputScore& each : evaluation.scores) {
    json::Object scores = toJson(each, names);
    for (const auto& [key, value] : scores)
      object.try_emplace(key, value);
    outputs[jsonText(each.output)] = std::move(scores);
  }
  if (evaluation.scores.size() > 1)
    object["outputs"] = std::move(outputs);
  printJson(std::move(object));
}

void eval(const Arguments& arguments) {
  arguments.required(kData);
  LoadedModel model = loadModelWithFiles(arguments, {kData}, SizesFrom::Data);
  const Signature signature = signatureOf(model.graph);
  requireWeights(arguments, signature);
  requireSamplesFirst(signature, "eval");
  checkFiles({}, model.filesRead, Streams::Refuse);
  const Pool pool(threadCount(arguments));
  CompileOptions options = compileOptions(arguments, kDefaultTrainingBatch);
  options.threads = pool.get()->threads;
  data::Request files = dataFiles(arguments, model.graph);
  files.names = namesOfWeights(arguments);
  files.classesAreLearned = true;
  files.onePass = true;

  quantizeIfAsked(arguments, model.graph);
  const Graph graph = fittedToData(std::move(model.graph), signature, {&files, 1});
  Evaluator evaluator(graph, options, pool.get());
  const runtime::Parameters parameters = loadParameters(arguments, evaluator.descriptor());
  const data::Dataset data(requestForSamples(signatureOf(graph), files));
  const Evaluation evaluation = evaluator.evaluate(parameters.block.floats(), data);
  if (!std::isfinite(evaluation.loss))
    fail("the loss is NaN or infinite: the data has such values, or the net overflows on it");
  (arguments.has(kJson) ? printAsJson : printText)(evaluation, data.names());
}

} // namespace

Command evalCommand() {
  return {"eval", "MODEL --data PATH [--labels FILE|COLUMN] [options]",
          "score a model on labelled samples",
          withModelOptions(withDeviceOptions({kData, kLabels, kColumns, kEncoding, kWeights,
                                              kBatchSize, kThreads, kJson, kCalibrate})),
          eval};
}

} // namespace nnc

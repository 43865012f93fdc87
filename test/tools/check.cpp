#include "codegen/object.h"
#include "compile/signature.h"
#include "differences.h"
#include "driver/model_options.h"
#include "harness.h"
#include "passes/differentiate.h"
#include "passes/optimizer.h"
#include "passes/specialize.h"
#include "remote_program.h"
#include "target/costs.h"
#include "tool.h"
#include "wild_data.h"

#include <llvm/Support/MemoryBuffer.h>

#include <algorithm>
#include <cmath>

namespace nnc::test {
namespace {

constexpr Option kCount{"--count", "N,...", "samples in one call (default: the batch); repeats",
                        true};
constexpr Option kTolerance{"--tolerance", "X", "the largest relative error (default 1e-4)"};
constexpr Option kWild{"--wild", "",
                       "also with outliers, no-data values, offsets, NaN and infinity"};
constexpr Option kLink{"--link", "COMMAND",
                       "links the object with serve_calls.c, to call it there"};
constexpr Option kRun{"--run", "COMMAND", "what that program runs under"};

constexpr int kFewThreads = 5;
/// Enough for every kernel to run its schedule for many threads, if it has one.
constexpr int kManyThreads = cost::kManyThreads;
/// Rounding to this many errs by about a third of the 1e-5 that one layer may.
constexpr int kFewestBits = 18;

using Run = NamedElements (*)(const Trial&, const Graph& meaning);

NamedElements interpretByName(const Graph& graph, const Trial& trial,
                              int precision = kFullPrecision) {
  std::vector<Elements> results =
      interpret(graph, trial.sources, {static_cast<int64_t>(trial.count)}, precision);
  NamedElements named;
  for (size_t i = 0; i < results.size(); ++i)
    named[graph.results[i].name] = std::move(results[i]);
  return named;
}

class Checker {
public:
  Checker(const nnc_model& compiled, const RemoteProgram* remote, double tolerance)
      : compiled_(compiled), remote_(remote), tolerance_(tolerance) {}

  void check(std::string_view what, Run run, const Graph& meaning, const NamedElements& sources,
             int64_t count) {
    const std::string context = fmt::format("{} with count {}", what, count);
    const Trial trial{compiled_, remote_, sources, static_cast<size_t>(count)};
    const NamedElements actual = run(trial, meaning);
    const double error = compare(context, actual, meaning, trial);
    for (const Trial& variation : variationsOf(trial))
      for (const auto& [name, elements] : run(variation, meaning))
        if (!haveSameBits(elements, actual.at(name)))
          fail("{}: {} changes with {} threads and other addresses", context, name,
               variation.threads);
    fmt::print("{}: error {:.1e}\n", context, error);
  }

  /// An output that does not depend on the wild values must be as accurate as without them.
  void checkWildInference(const Graph& meaning, const NamedElements& tame,
                          const NamedElements& wild, int64_t count) {
    const bool isWellConditioned = illConditioned_.empty();
    check("wild inference", runInference, meaning, wild, count);
    const Trial trial{compiled_, remote_, wild, static_cast<size_t>(count)};
    const NamedElements onTame = interpretByName(meaning, {compiled_, remote_, tame, trial.count});
    const NamedElements unaffected =
        unaffectedPart(runInference(trial, meaning), interpretByName(meaning, trial), onTame);
    for (const auto& [name, difference] : differences(unaffected, onTame, tolerance_))
      if (isWellConditioned && !difference.fault.empty())
        fail("with count {}, wild inputs spoil elements of {} that do not depend on them: {}",
             count, name, difference.fault);
  }

  /// These are reported last, so that they cannot hide a real fault.
  void failIfIllConditioned() const {
    if (!illConditioned_.empty())
      fail("ill-conditioned: rounding the interpreter's own values changes these as much{}",
           illConditioned_);
  }

private:
  std::vector<Trial> variationsOf(const Trial& trial) {
    using enum GuardedBuffer::Edge;
    const auto with = [&](int threads, GuardedBuffer::Edge guarded) {
      return Trial{trial.model, trial.remote, trial.sources, trial.count, threads, guarded};
    };
    if (remote_ != nullptr || compiled_.gpu != nullptr)
      return {with(3, End)};
    const auto someThreads = [&] { return 1 + ++pools_ % kFewThreads; };
    return {with(0, Start), with(someThreads(), Start), with(kManyThreads, End)};
  }

  /// Returns the largest relative error.
  double compare(const std::string& context, const NamedElements& actual, const Graph& meaning,
                 const Trial& trial) {
    NamedElements expected = interpretByName(meaning, trial);
    for (const auto& [name, before] : trial.sources)
      if (actual.contains(updateName(name)))
        expected.try_emplace(updateName(name), before);

    double largest = 0;
    std::map<std::string, double> errors;
    std::string faults;
    for (const auto& [name, difference] : differences(actual, expected, tolerance_)) {
      largest = std::max(largest, difference.error);
      if (!difference.fault.empty()) {
        errors[name] = difference.error;
        faults += fmt::format("\n  {}: {}", name, difference.fault);
      }
    }
    if (errors.empty())
      return largest;
    if (!roundingExplains(errors, meaning, trial))
      fail("{} differs from the interpreter{}", context, faults);
    illConditioned_ += fmt::format("\n{}{}", context, faults);
    return largest;
  }

  /// Whether the interpreter, with fewer bits, errs as much in each of these results.
  bool roundingExplains(std::map<std::string, double> errors, const Graph& meaning,
                        const Trial& trial) const {
    const NamedElements exact = interpretByName(meaning, trial);
    for (int precision = kFewestBits;
         precision <= std::numeric_limits<float>::digits && !errors.empty(); ++precision)
      for (const auto& [name, noise] :
           differences(interpretByName(meaning, trial, precision), exact, tolerance_))
        if (errors.contains(name) && errors[name] <= noise.error)
          errors.erase(name);
    return errors.empty();
  }

  const nnc_model& compiled_;
  const RemoteProgram* remote_;
  double tolerance_;
  int pools_ = 1;
  std::string illConditioned_;
};

std::vector<int64_t> countsToTry(const Arguments& arguments, const Graph& model, int64_t batch) {
  if (std::ranges::none_of(model.nodes(), [](Value node) { return isBatched(node->shape); }))
    return {1};
  std::vector<int64_t> counts;
  for (const std::string& count : arguments.list(kCount))
    counts.push_back(std::stoll(count));
  return counts.empty() ? std::vector{batch} : counts;
}

void checkUpdates(Checker& checker, int64_t size, const runtime::Random& random) {
  for (const auto make : {gradientNormGraph, sgdGraph, adamGraph}) {
    const Graph update = make(size);
    NamedElements sources = seededSources(update, 1, random);
    for (const char* positive : {"rates", "second_moments"})
      for (Number& element : sources[positive])
        element = std::abs(element) / 2;
    for (const double skip : {0, 1}) {
      sources["rates"].resize(NNC_RATE_COUNT);
      sources["rates"][NNC_RATE_SKIP] = skip;
      if (skip == 0 || make != gradientNormGraph)
        checker.check(update.name + (skip == 0 ? "" : " skipped"), runUpdate, update, sources, 1);
    }
  }
}

void checkAll(Checker& checker, const Arguments& arguments, const Graph& model,
              const nnc_model& compiled, int64_t batch) {
  const nnc_training* training = compiled.training;
  const Graph inference = forInference(model);
  const Graph step = training != nullptr ? differentiate(forTraining(model)) : Graph();
  for (const int64_t count : countsToTry(arguments, model, batch)) {
    const NamedElements sources = seededSources(model, count, randomFrom(arguments));
    checker.check("inference", runInference, inference, sources, count);
    const bool trains = training != nullptr && count >= 1 && count <= batch;
    if (trains)
      checker.check("training", runGradients, step, sources, count);
    if (arguments.has(kWild)) {
      const auto wild = [&](Wildness wildness) {
        return withWildInputs(model, sources, wildness,
                              randomFrom(arguments).split(std::to_string(count)));
      };
      checker.checkWildInference(inference, sources, wild(Wildness::Any), count);
      // The trainer stops at a loss that is not finite.
      if (trains)
        checker.check("wild training", runGradients, step, wild(Wildness::Finite), count);
    }
    if (training != nullptr && training->probe.call != nullptr)
      checker.check("probing", runProbe, forProbing(model), sources, count);
  }
  if (training != nullptr)
    checkUpdates(checker, static_cast<int64_t>(training->trainable_size), randomFrom(arguments));
  checker.failIfIllConditioned();
}

void run(const Arguments& arguments) {
  const Graph model = livePart(loadModel(arguments));
  CompileOptions options = compileOptions(arguments);
  options.name = kRemoteName;
  const ModelPlan plan = planModel(model, options);
  std::optional<RemoteProgram> remote;
  if (const auto link = arguments.text(kLink))
    remote.emplace(generateCode(plan, options.machine, {})->getBuffer(), *link,
                   arguments.text(kRun).value_or(""));
  else if (arguments.has(kTarget))
    failUsage("--target needs --link");

  const JitModel jit = loadIntoJit(plan, remote ? Machine::host() : options.machine);
  Checker checker(*jit.descriptor(), remote ? &*remote : nullptr,
                  arguments.number(kTolerance, 0, 1).value_or(1e-4));
  checkAll(checker, arguments, model, *jit.descriptor(), options.batch);
}

} // namespace
} // namespace nnc::test

int main(int argc, char** argv) {
  using namespace nnc;
  using namespace nnc::test;
  return runTool({"nnc-check", "MODEL [options]",
                  "Holds generated code against the interpreter, on seeded weights and data.",
                  withModelOptions(withDeviceOptions({kTrain, kBatchSize, kCount, kTolerance, kSeed,
                                                      kWild, kTarget, kCpu, kLink, kRun})),
                  run},
                 argc, argv);
}

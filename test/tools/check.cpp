#include "check/differences.h"
#include "codegen/object.h"
#include "compile/signature.h"
#include "driver/data_shapes.h"
#include "driver/model_options.h"
#include "graph/build.h"
#include "graph/lookup.h"
#include "graph/rewrite.h"
#include "harness.h"
#include "passes/differentiate.h"
#include "passes/optimizer.h"
#include "passes/specialize.h"
#include "remote_program.h"
#include "runtime/tensors.h"
#include "schedule/costs.h"
#include "tool.h"
#include "wild_data.h"

#include <llvm/Support/MemoryBuffer.h>

#include <algorithm>
#include <cmath>
#include <limits>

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

using Run = std::function<NamedElements(const Trial&, const Graph& meaning)>;

bool hasBadIndex(const Graph& meaning, const NamedElements& sources, const Sizes& sizes) {
  const Graph checked = withFault(meaning);
  const std::vector<Result> fault = checked.resultsOf(Result::Role::Fault);
  return !fault.empty() && interpret(pruned(checked, fault), sources, sizes).front().front() != 0;
}

std::string describe(std::string_view what, const Sizes& sizes) {
  std::string text = fmt::format("{} with count {}", what, sizes.batch);
  for (const auto& [name, value] : sizes.others)
    text += fmt::format(", {}={}", name, value);
  return text;
}

class Checker {
public:
  Checker(const nnc_model& compiled, const RemoteProgram* remote, double tolerance)
      : compiled_(compiled), remote_(remote), tolerance_(tolerance) {}

  void check(std::string_view what, const Run& run, const Graph& meaning,
             const NamedElements& sources, const Sizes& sizes) {
    const std::string context = describe(what, sizes);
    const Trial trial{compiled_, remote_, sources, sizes};
    const NamedElements actual = run(trial, meaning);
    const double error = compare(context, actual, meaning, trial);
    for (const Trial& variation : variationsOf(trial))
      for (const auto& [name, elements] : run(variation, meaning))
        if (!haveSameBits(elements, actual.at(name)))
          fail("{}: {} changes with {} threads and other addresses", context, name,
               variation.threads);
    fmt::print("{}: error {:.1e}\n", context, error);
  }

  /// The call must return `status`, with guards at either end of its buffers.
  void checkRefusal(std::string_view what, const Run& run, const Graph& meaning,
                    const NamedElements& sources, const Sizes& sizes, int status) {
    const std::string context = describe(what, sizes);
    using enum GuardedBuffer::Edge;
    for (const GuardedBuffer::Edge guarded : {Start, End}) {
      try {
        run({compiled_, remote_, sources, sizes, guarded == End ? 0 : 3, guarded}, meaning);
      } catch (const CallError& error) {
        if (error.status == status)
          continue;
        throw;
      }
      fail("{}: the call succeeds, but must return the error {}", context, status);
    }
    fmt::print("{}: refused\n", context);
  }

  /// An output that does not depend on the wild values must be as accurate as without them.
  void checkWildInference(const Graph& meaning, const NamedElements& tame,
                          const NamedElements& wild, const Sizes& sizes) {
    if (hasBadIndex(meaning, wild, sizes))
      return checkRefusal("wild inference", runInference, meaning, wild, sizes, NNC_ERROR_INDEX);
    const bool isWellConditioned = illConditioned_.empty();
    check("wild inference", runInference, meaning, wild, sizes);
    const Trial trial{compiled_, remote_, wild, sizes};
    const NamedElements onTame = interpretByName(meaning, tame, sizes);
    const NamedElements unaffected =
        unaffectedPart(runInference(trial, meaning), interpretByName(meaning, wild, sizes), onTame);
    for (const auto& [name, difference] : differences(unaffected, onTame, meaning, tolerance_))
      if (isWellConditioned && !difference.fault.empty())
        fail("{} spoil elements of {} that do not depend on them: {}",
             describe("wild inputs", sizes), name, difference.fault);
  }

  /// Gives each input that holds indices one that is just too large, and then extreme ones.
  void checkBadIndices(std::string_view what, const Run& run, const Graph& meaning,
                       const NamedElements& sources, const Sizes& sizes, runtime::Random random) {
    constexpr Number kInfinity = std::numeric_limits<Number>::infinity();
    for (const Value input : meaning.nodesOf(Op::Input)) {
      const std::optional<int64_t> length = shortestTable(input, sizes);
      if (!length || !isInteger(input->dtype) || sources.at(input->name).empty())
        continue;
      for (const Number index :
           {static_cast<Number>(*length), Number{0x1p32}, kInfinity, -kInfinity}) {
        NamedElements bad = sources;
        Elements& elements = bad.at(input->name);
        elements[random.below(elements.size())] = convertedTo(input->dtype, index);
        if (hasBadIndex(meaning, bad, sizes))
          checkRefusal(fmt::format("{} on a bad index", what), run, meaning, bad, sizes,
                       NNC_ERROR_INDEX);
      }
    }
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
      return Trial{trial.model, trial.remote, trial.sources, trial.sizes, threads, guarded};
    };
    if (remote_ != nullptr || compiled_.gpu != nullptr)
      return {with(3, End)};
    const auto someThreads = [&] { return 1 + ++pools_ % kFewThreads; };
    return {with(0, Start), with(someThreads(), Start), with(kManyThreads, End)};
  }

  /// Returns the largest relative error.
  double compare(const std::string& context, const NamedElements& actual, const Graph& meaning,
                 const Trial& trial) {
    const auto interpretWith = [&](int precision) {
      return interpretByName(meaning, trial.sources, trial.sizes, precision);
    };
    NamedElements expected = interpretWith(kFullPrecision);
    for (const auto& [name, before] : trial.sources)
      if (actual.contains(updateName(name)))
        expected.try_emplace(updateName(name), before);

    double largest = 0;
    std::string faults;
    const Differences found = differences(actual, expected, meaning, tolerance_);
    for (const auto& [name, difference] : found) {
      largest = std::max(largest, difference.error);
      if (!difference.fault.empty())
        faults += fmt::format("\n  {}: {}", name, difference.fault);
    }
    if (faults.empty())
      return largest;
    if (!roundingExplains(found, meaning, interpretWith))
      fail("{} differs from the interpreter{}", context, faults);
    illConditioned_ += fmt::format("\n{}{}", context, faults);
    return largest;
  }

  const nnc_model& compiled_;
  const RemoteProgram* remote_;
  double tolerance_;
  int pools_ = 1;
  std::string illConditioned_;
};

std::vector<int64_t> countsToTry(const Arguments& arguments, const Signature& signature) {
  if (std::ranges::any_of(signature.tensors(), &TensorInfo::isRepeated))
    return {1};
  std::vector<int64_t> counts;
  for (const std::string& count : arguments.list(kCount))
    counts.push_back(std::stoll(count));
  return counts.empty() ? std::vector{signature.bounds.batch} : counts;
}

/// The bounds, the least, and some in between. One that the layers cannot take comes with the next
/// that they can.
std::vector<Sizes> sizesToTry(const Graph& model, const Sizes& bounds, runtime::Random random) {
  const std::vector<std::function<int64_t(int64_t)>> rules = {
      [](int64_t bound) { return bound; },
      [](int64_t) { return 1; },
      [&](int64_t bound) { return 1 + random.below(bound); },
      [&](int64_t bound) { return 1 + random.below(ceilDiv(bound, 2)); },
      [&](int64_t bound) { return std::max<int64_t>(bound - random.below(2), 1); },
      [](int64_t bound) { return std::max<int64_t>(bound - 1, 1); }};
  std::vector<Sizes> all;
  for (const auto& rule : rules) {
    Sizes sizes = bounds;
    for (Sizes::Size& size : sizes.others)
      size.value = rule(size.value);
    for (const Sizes& each : {sizes, nextSizesTaken(model, sizes).value_or(sizes)})
      if (std::ranges::count(all, each) == 0)
        all.push_back(each);
  }
  return all;
}

void checkUpdates(Checker& checker, int64_t size, const runtime::Random& random) {
  for (const auto make : {gradientNormGraph, sgdGraph, adamGraph}) {
    const Graph update = make(size);
    NamedElements sources = seededSources(update, {}, random);
    for (const char* positive : {"rates", "second_moments"})
      for (Number& element : sources[positive])
        element = std::abs(element) / 2;
    for (const double skip : {0, 1}) {
      sources["rates"].resize(NNC_RATE_COUNT);
      sources["rates"][NNC_RATE_SKIP] = skip;
      if (skip == 0 || make != gradientNormGraph)
        checker.check(update.name + (skip == 0 ? "" : " skipped"), runUpdate, update, sources, {});
    }
  }
}

/// Makes all the calls for one model.
class Suite {
public:
  Suite(Checker& checker, const Arguments& arguments, const Graph& model, const nnc_model& compiled)
      : checker_(checker), arguments_(arguments), model_(model), compiled_(compiled),
        inference_(forInference(model)),
        step_(compiled.training != nullptr ? differentiate(forTraining(model)) : Graph()),
        random_(randomFrom(arguments)) {}

  /// Returns whether the model takes these sizes.
  bool checkAt(const Sizes& sizes) {
    const auto count = static_cast<size_t>(sizes.batch);
    if (!takesSizes(model_, sizes) ||
        (compiled_.max_count != SIZE_MAX && (count == 0 || count > compiled_.max_count))) {
      checkWrongSizes(sizes);
      return false;
    }
    const NamedElements sources = seededSources(model_, sizes, random_);
    checkShapes(sizes);
    checker_.check("inference", runInference, inference_, sources, sizes);
    checker_.checkBadIndices("inference", runInference, inference_, sources, sizes, random_);
    const nnc_training* training = compiled_.training;
    const bool trains = training != nullptr && count >= 1 && count <= training->batch;
    if (trains) {
      checker_.check("training", runGradients, step_, sources, sizes);
      checker_.checkBadIndices("training", runGradients, step_, sources, sizes, random_);
    }
    if (arguments_.has(kWild))
      checkWild(sources, sizes, trains);
    if (training != nullptr && training->probe.call != nullptr)
      checker_.check("probing", runProbe, forProbing(model_), sources, sizes);
    return true;
  }

  void checkWrongSizes(const Sizes& sizes) {
    const NamedElements parameters = seededSources(model_, model_.sizes.withBatch(0), random_);
    checker_.checkRefusal("inference", runWithoutTensors, inference_, parameters, sizes,
                          NNC_ERROR_SIZE);
  }

private:
  void checkWild(const NamedElements& sources, const Sizes& sizes, bool trains) {
    const auto wild = [&](Wildness wildness) {
      return withWildInputs(model_, sizes, sources, wildness,
                            random_.split(std::to_string(sizes.batch)));
    };
    checker_.checkWildInference(inference_, sources, wild(Wildness::Any), sizes);
    // The trainer stops at a loss that is not finite.
    if (trains)
      checker_.check("wild training", runGradients, step_, wild(Wildness::Finite), sizes);
  }

  void checkShapes(const Sizes& sizes) const {
    const std::vector<size_t> values = sizesArgument(model_.sizes, sizes);
    const std::vector<TensorInfo> outputs = signatureOf(model_).outputs;
    for (size_t i = 0; i < outputs.size(); ++i) {
      const nnc_shape shape = runtime::outputShape(compiled_, i, sizes.batch, values.data());
      if (Dims(shape.dims, shape.dims + shape.rank) != dimsAt(outputs[i].wholeShape(), sizes))
        fail("{} is wrong", describe("the shape of " + outputs[i].name, sizes));
    }
  }

  Checker& checker_;
  const Arguments& arguments_;
  const Graph& model_;
  const nnc_model& compiled_;
  Graph inference_;
  Graph step_;
  runtime::Random random_;
};

void checkAll(Checker& checker, const Arguments& arguments, const Graph& model,
              const Signature& signature, const nnc_model& compiled, const Sizes& chosen) {
  Suite suite(checker, arguments, model, compiled);
  bool hasRun = false;
  for (const int64_t count : countsToTry(arguments, signature))
    for (const Sizes& sizes : arguments.has(kSize)
                                  ? std::vector{chosen.withBatch(count)}
                                  : sizesToTry(model, signature.bounds.withBatch(count),
                                               randomFrom(arguments).split(count)))
      hasRun |= suite.checkAt(sizes);
  if (!hasRun)
    fail("the model takes none of the sizes that were tried");
  for (const auto& [name, bound] : signature.bounds.others) {
    for (const int64_t wrong : {int64_t{0}, bound + 1}) {
      Sizes sizes = signature.bounds;
      sizes.set(name, wrong);
      suite.checkWrongSizes(sizes);
    }
  }
  if (const nnc_training* training = compiled.training)
    checkUpdates(checker, static_cast<int64_t>(training->trainable_size), randomFrom(arguments));
  checker.failIfIllConditioned();
}

/// The model with its outputs as a stream gives them: late, and only as many as the steps give.
Graph delayedBy(const Graph& model, const Signature& streamed) {
  Graph graph = forInference(model);
  for (size_t i = 0; i < graph.results.size(); ++i) {
    Value& output = graph.results[i].value;
    for (size_t axis = 0; axis < output->rank(); ++axis)
      if (output->shape[axis].dependsOn(streamed.streaming->size))
        output = slice(output, axis, -streamed.streaming->delay, streamed.outputs[i].shape[axis]);
  }
  return graph;
}

/// Any cut into pieces must give the whole sequence's outputs, and always the same bits.
void checkStream(Checker& checker, const Arguments& arguments, const Graph& model,
                 const Signature& signature) {
  constexpr int64_t kLongPieces = 3;
  const auto& [size, step, delay] = *signature.streaming;
  const Graph meaning = delayedBy(model, signature);
  const int64_t longest = signature.bounds[size] / step;
  const int64_t steps = kLongPieces * longest + delay;
  runtime::Random random = randomFrom(arguments);
  const auto cutBy = [&, step = step](const std::function<int64_t()>& next) {
    Dims pieces;
    for (int64_t left = steps; left > 0; left -= pieces.back() / step)
      pieces.push_back(std::min(next(), left) * step);
    return pieces;
  };
  const std::array cuts{cutBy([&] { return longest; }), cutBy([] { return 1; }),
                        cutBy([&] { return 1 + random.below(longest); })};
  const Run run = [&, size = size](const Trial& trial, const Graph& graph) {
    const NamedElements first = runInPieces(trial, graph, size, cuts[0]);
    for (const Dims& pieces : std::span(cuts).subspan(trial.threads == 0 ? 1 : cuts.size()))
      for (const auto& [name, elements] : runInPieces(trial, graph, size, pieces))
        if (!haveSameBits(elements, first.at(name)))
          fail("{} changes with pieces of {}", name, toString(pieces));
    return first;
  };
  for (const int64_t count : countsToTry(arguments, signature)) {
    Sizes sizes = signature.bounds.withBatch(count);
    sizes.set(size, steps * step);
    checker.check(fmt::format("a stream of step {} and delay {}", step, delay), run, meaning,
                  seededSources(model, sizes, random), sizes);
  }
  checker.failIfIllConditioned();
}

void run(const Arguments& arguments) {
  const LoadedModel loaded = loadModelWithFiles(arguments, {}, SizesFrom::Options);
  const Graph model = livePart(loaded.graph);
  CompileOptions options = compileOptions(arguments);
  options.name = kRemoteName;
  const ModelPlan plan = planModel(model, options);
  std::optional<RemoteProgram> remote;
  if (const auto link = arguments.text(kLink))
    remote.emplace(generateCode(plan, options.machine, {})->getBuffer(), options.machine.triple,
                   *link, arguments.text(kRun).value_or(""));
  else if (arguments.has(kTarget))
    failUsage("--target needs --link");

  const JitModel jit = loadIntoJit(plan, remote ? Machine::host() : options.machine);
  Checker checker(*jit.descriptor(), remote ? &*remote : nullptr,
                  arguments.number(kTolerance, 0, 1).value_or(kDefaultTolerance));
  if (plan.signature.streaming)
    checkStream(checker, arguments, model, plan.signature);
  else
    checkAll(checker, arguments, model, plan.signature, *jit.descriptor(),
             chosenSizes(arguments, loaded));
}

} // namespace
} // namespace nnc::test

int main(int argc, char** argv) {
  using namespace nnc;
  using namespace nnc::test;
  return runTool(
      {"nnc-check", "MODEL [options]",
       "Holds generated code against the interpreter, on seeded weights and data.",
       withModelOptions(withDeviceOptions({kTrain, kBatchSize, kCount, kSize, kStream, kTolerance,
                                           kSeed, kWild, kTarget, kCpu, kLink, kRun})),
       run},
      argc, argv);
}

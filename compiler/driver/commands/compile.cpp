#include "codegen/c_names.h"
#include "codegen/header.h"
#include "codegen/object.h"
#include "driver/commands/commands.h"
#include "driver/depfile.h"
#include "driver/external_tool.h"
#include "driver/model_options.h"
#include "driver/output_file.h"
#include "driver/weights.h"
#include "frontend/load_model.h"
#include "graph/printer.h"
#include "loops/threading.h"
#include "runtime/files.h"

#include <llvm/Support/MemoryBuffer.h>

#include <iostream>
#include <sstream>

namespace nnc {
namespace {

namespace fs = std::filesystem;

constexpr Option kOutput{"-o", "FILE",
                         "an object (.o) or shared library (.so), with a .h beside it"};
constexpr Option kName{"--name", "NAME", "the prefix of its symbols; default: the model's name"};
constexpr Option kEmit{"--emit", "ast|graph|schedule|loops|llvm|asm", "print this stage instead"};
constexpr Option kDepfile{"--depfile", "FILE", "also list the files read, as a rule for Make"};

enum class Stage { Ast, Graph, Schedule, Loops, Llvm, Asm };

CompileOptions optionsFor(const Arguments& arguments, const Graph& model) {
  CompileOptions options = compileOptions(arguments, model.sizes.batch);
  options.name = arguments.text(kName).value_or("");
  if (arguments.has(kName) && !isIdentifier(options.name))
    failUsage("--name takes a letter followed by letters, digits and underscores, not '{}'",
              options.name);
  return options;
}

void printGraph(std::ostream& out, Graph model, const CompileOptions& options) {
  if (options.passes && options.passes->empty() && !options.train) {
    model.sizes.batch = options.batch;
    print(out, model);
  } else {
    print(out, optimizedGraph(model, options));
  }
}

void printPrograms(std::ostream& out, const ModelPlan& plan,
                   void (*print)(std::ostream&, const loops::Program&)) {
  for (const auto& [name, routine] : plan.routines())
    for (const loops::Program& version : routine->versions)
      print(out << "# " << name << '\n', version);
}

/// Returns the names that came with the weights.
data::Names embedAnyWeights(const Arguments& arguments, ModelPlan& plan) {
  return hasWeights(arguments, plan.signature) ? namesIn(embedWeights(arguments, plan))
                                               : data::Names{};
}

void printStage(std::ostream& out, Stage stage, const Arguments& arguments) {
  if (stage == Stage::Ast) {
    checkFiles(arguments.all(kOutput), std::array{arguments.model()}, Streams::Allow);
    out << printSyntaxTree(arguments.model());
    return;
  }
  auto [model, filesRead] = loadModelWithFiles(arguments);
  checkFiles(arguments.all(kOutput), filesRead, Streams::Allow);
  const CompileOptions options = optionsFor(arguments, model);
  if (stage == Stage::Graph) {
    printGraph(out, std::move(model), options);
  } else if (ModelPlan plan = planModel(model, options); stage == Stage::Loops) {
    printPrograms(out, plan, loops::print);
  } else if (stage == Stage::Schedule) {
    printPrograms(out, plan, loops::printSchedules);
  } else {
    embedAnyWeights(arguments, plan);
    const CodeFormat format = stage == Stage::Llvm ? CodeFormat::LlvmIr : CodeFormat::Assembly;
    out << std::string_view(generateCode(std::move(plan), options.machine, {format})->getBuffer());
  }
}

void emit(Stage stage, const Arguments& arguments) {
  if (arguments.has(kDepfile))
    failUsage("--depfile is for an object or a library, and does not go with --emit");
  std::ostringstream text;
  printStage(text, stage, arguments);
  if (const auto path = arguments.text(kOutput))
    writeFile(*path, text.view());
  else
    std::cout << text.view();
}

ValueNames valueNamesOf(const data::Names& names) {
  ValueNames result{names.classes, {}};
  for (const auto& [input, columns] : names.columns)
    result.columns[input] = data::valueNames(columns);
  return result;
}

std::string linkSharedLibrary(std::string_view object, const Machine& machine) {
  const char* compiler = std::getenv("CC");
  if (compiler == nullptr && !machine.linksLikeHost())
    fail("a shared library for {} needs its C compiler in the variable CC", machine.triple);
  return convertWith(compiler != nullptr ? compiler : "cc", {"-shared"}, object, ".o");
}

void writeObject(const Arguments& arguments) {
  const fs::path path = arguments.required(kOutput);
  const bool isShared = path.extension() == ".so";
  if (!isShared && path.extension() != ".o" && path.extension() != ".obj")
    failUsage("-o takes an object (.o) or a shared library (.so), not '{}'", path.string());
  const std::string headerPath = fs::path(path).replace_extension(".h");
  auto [model, filesRead] = loadModelWithFiles(arguments);
  std::vector<std::string> outputs = {path, headerPath};
  std::ranges::copy(arguments.all(kDepfile), std::back_inserter(outputs));
  checkFiles(outputs, filesRead, Streams::Refuse);

  const CompileOptions options = optionsFor(arguments, model);
  ModelPlan plan = planModel(model, options);
  model = Graph(); // Its weights need not outlast their packing.
  if (llvm::StringRef(plan.name).equals_insensitive("nnc"))
    failUsage("the name '{}' belongs to the runtime; choose another with --name", plan.name);
  const ValueNames names = valueNamesOf(embedAnyWeights(arguments, plan));
  const std::string header = generateHeader(plan, options.machine, names);
  const auto object = generateCode(std::move(plan), options.machine, {});

  // Both are written before either takes its place, so that a full disk cannot part the pair.
  runtime::AtomicFile objectFile(path);
  runtime::AtomicFile headerFile(headerPath);
  if (isShared)
    objectFile.write(linkSharedLibrary(object->getBuffer(), options.machine));
  else
    objectFile.write(object->getBuffer());
  headerFile.write(header);
  if (const auto depfile = arguments.text(kDepfile))
    writeFile(*depfile, dependencyRules(path, filesRead));
  objectFile.commit();
  headerFile.commit();
}

void compile(const Arguments& arguments) {
  const auto stage = arguments.choice<Stage>(kEmit, {{"ast", Stage::Ast},
                                                     {"graph", Stage::Graph},
                                                     {"schedule", Stage::Schedule},
                                                     {"loops", Stage::Loops},
                                                     {"llvm", Stage::Llvm},
                                                     {"asm", Stage::Asm}});
  if (stage)
    emit(*stage, arguments);
  else
    writeObject(arguments);
}

} // namespace

Command compileCommand() {
  return {"compile", "MODEL -o OBJECT [options]",
          "write an object file and its C header (the default)",
          withModelOptions(withDeviceOptions({kOutput, kWeights, kName, kBatchSize, kTrain, kTarget,
                                              kCpu, kEmit, kDepfile, kThreads})),
          compile};
}

} // namespace nnc

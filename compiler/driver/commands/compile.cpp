#include "codegen/c_names.h"
#include "compile/description.h"
#include "compile/object_file.h"
#include "compile/signature.h"
#include "driver/commands/commands.h"
#include "driver/depfile.h"
#include "driver/external_tool.h"
#include "driver/int8_options.h"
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
constexpr Option kExternalWeights{"--external-weights", "FILE",
                                  "write the weights to this safetensors file, and embed none"};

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

ObjectOptions objectOptions(const Arguments& arguments, CodeFormat format) {
  const data::Names names = namesOfWeights(arguments);
  ObjectOptions options{.format = format,
                        .weightsFile = arguments.text(kWeights),
                        .embedsWeights = !arguments.has(kExternalWeights),
                        .names = {.classes = names.classes},
                        .threads = threadCount(arguments)};
  for (const auto& [input, columns] : names.columns)
    options.names.columns[input] = data::valueNames(columns);
  return options;
}

void printStage(std::ostream& out, Stage stage, const Arguments& arguments) {
  if (stage == Stage::Ast) {
    checkFiles(arguments.all(kOutput), std::array{arguments.model()}, Streams::Allow);
    out << printSyntaxTree(arguments.model());
    return;
  }
  auto [model, filesRead, declaredSizes] = loadModelWithFiles(arguments, {}, SizesFrom::Options);
  checkFiles(arguments.all(kOutput), filesRead, Streams::Allow);
  const CompileOptions options = optionsFor(arguments, model);
  quantizeIfAsked(arguments, model);
  if (stage == Stage::Graph) {
    printGraph(out, std::move(model), options);
  } else if (stage == Stage::Loops) {
    printPrograms(out, planModel(model, options), loops::print);
  } else if (stage == Stage::Schedule) {
    printPrograms(out, planModel(model, options), loops::printSchedules);
  } else {
    const CodeFormat format = stage == Stage::Llvm ? CodeFormat::LlvmIr : CodeFormat::Assembly;
    const ObjectFile file =
        compileToObject(std::move(model), options, objectOptions(arguments, format));
    out << std::string_view(file.code->getBuffer());
  }
}

void emit(Stage stage, const Arguments& arguments) {
  for (const Option& option : {kDepfile, kExternalWeights})
    if (arguments.has(option))
      failUsage("{} is for an object or a library, and does not go with --emit", option.flag);
  std::ostringstream text;
  printStage(text, stage, arguments);
  if (const auto path = arguments.text(kOutput))
    writeFile(*path, text.view());
  else
    std::cout << text.view();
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
  auto [model, filesRead, declaredSizes] = loadModelWithFiles(arguments, {}, SizesFrom::Options);
  std::vector<std::string> outputs = {path, headerPath};
  std::ranges::copy(arguments.all(kDepfile), std::back_inserter(outputs));
  if (const auto weights = arguments.text(kExternalWeights)) {
    requireExtension(kExternalWeights.flag, *weights, ".safetensors");
    outputs.push_back(*weights);
  }
  checkFiles(outputs, filesRead, Streams::Refuse);

  const CompileOptions options = optionsFor(arguments, model);
  quantizeIfAsked(arguments, model);
  std::optional<Description> external;
  if (arguments.has(kExternalWeights)) {
    Signature signature = signatureOf(model);
    requireWeights(arguments, signature);
    signature.inputs = signature.outputs = {}; // A weights file needs only the parameters.
    signature.labels.clear();
    external.emplace(model.name, signature, Sizes());
  }
  const auto [name, object, header] =
      compileToObject(std::move(model), options, objectOptions(arguments, CodeFormat::Object));
  if (llvm::StringRef(name).equals_insensitive("nnc"))
    failUsage("the name '{}' belongs to the runtime; choose another with --name", name);

  // Both are written before either takes its place, so that a full disk cannot part the pair.
  runtime::AtomicFile objectFile(path);
  runtime::AtomicFile headerFile(headerPath);
  if (isShared)
    objectFile.write(linkSharedLibrary(object->getBuffer(), options.machine));
  else
    objectFile.write(object->getBuffer());
  headerFile.write(header);
  if (external) {
    const auto [block, metadata] = loadParameters(arguments, external->model());
    runtime::writeParameters(external->model(), block.floats(), metadata,
                             arguments.required(kExternalWeights));
  }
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
          withModelOptions(withDeviceOptions({kOutput, kWeights, kExternalWeights, kName,
                                              kBatchSize, kState, kStream, kTrain, kTarget, kCpu,
                                              kEmit, kDepfile, kThreads, kCalibrate, kCalibrated})),
          compile};
}

} // namespace nnc

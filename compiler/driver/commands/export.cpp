#include "compile/signature.h"
#include "driver/commands/commands.h"
#include "driver/model_options.h"
#include "driver/output_file.h"
#include "driver/report.h"
#include "driver/weights.h"
#include "export/export_model.h"

#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/JSON.h>

#include <iostream>

namespace nnc {
namespace {

constexpr Option kOutput{"-o", "FILE", "the .onnx file to write"};

std::string jsonList(const std::vector<std::string>& names) {
  llvm::json::Array list;
  for (const std::string& name : names)
    list.push_back(jsonText(name));
  return llvm::formatv("{0}", llvm::json::Value(std::move(list)));
}

/// The names for nnc itself, and in a form that is easy for other programs to read.
runtime::Metadata describeNames(const data::Names& names) {
  runtime::Metadata metadata;
  if (const std::string all = data::encodeNames(names); all != data::encodeNames({}))
    metadata[data::namesKey] = all;
  for (const auto& [output, classes] : names.classes)
    metadata[output + ".classes"] = jsonList(classes);
  for (const auto& [input, columns] : names.columns)
    metadata[input + ".columns"] = jsonList(data::valueNames(columns));
  return metadata;
}

void exportModel(const Arguments& arguments) {
  const std::string path = arguments.required(kOutput);
  requireExtension(kOutput.flag, path, ".onnx");
  ExportOptions options{.weightsFile = arguments.text(kWeights),
                        .loadedWith = modelOptions(arguments)};
  LoadedModel model = loadModel(arguments, options.loadedWith);
  requireWeights(arguments, signatureOf(model.graph));
  model.filesRead.push_back(arguments.model());
  std::ranges::copy(arguments.all(kWeights), std::back_inserter(model.filesRead));
  checkFiles({&path, 1}, model.filesRead, Streams::Allow);

  options.metadata = describeNames(namesOfWeights(arguments));
  if (isOnnx(arguments.model()))
    options.source = {arguments.model(),
                      std::string(runtime::MappedFile(arguments.model()).bytes())};
  const ExportedModel exported = exportToOnnx(model.graph, options);
  writeFile(path, exported.bytes);
  for (const std::string& note : exported.notes)
    std::cerr << "nnc: warning: " << note << '\n';
}

} // namespace

Command exportCommand() {
  return {"export", "MODEL -o FILE.onnx [options]", "write a model and its weights as ONNX",
          withGraphOptions({kOutput, kWeights}), exportModel};
}

} // namespace nnc

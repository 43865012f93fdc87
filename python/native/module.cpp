// nnc._native. Its Python callers take their types from _native.pyi.
#include "driver/commands/commands.h"
#include "driver/process.h"
#include "onnx_header.h"
#include "programs.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

namespace nnc::python {
namespace {

using runtime::Trainer;
using WithoutGil = nb::call_guard<nb::gil_scoped_release>;

std::string_view viewOf(const nb::bytes& bytes) {
  return {bytes.c_str(), bytes.size()};
}

/// A message may quote bytes from a file, which need not be UTF-8.
void setError(const char* type, std::string_view message) {
  const nb::bytes bytes(message.data(), message.size());
  PyErr_SetObject(nb::module_::import_("nnc._errors").attr(type).ptr(),
                  bytes.attr("decode")("utf-8", "backslashreplace").ptr());
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const UsageError& error) {
    setError("UsageError", error.what());
  } catch (const MalformedOption& error) {
    setError("UsageError", error.what());
  } catch (const std::runtime_error& error) {
    setError("Error", error.what());
  } catch (const std::logic_error& error) {
    setError("Error", fmt::format("internal error: {}", error.what()));
  }
}

nb::list describe(const std::vector<TensorInfo>& tensors) {
  nb::list described;
  for (const TensorInfo& tensor : tensors) {
    nb::list shape;
    for (const Extent& extent : tensor.shape)
      shape.append(extent.isFixed() ? nb::cast(extent.fixed())
                                    : nb::cast(extent.asSize().value_or(toString(extent))));
    described.append(nb::make_tuple(tensor.name, numpyTypeName(codeOf(tensor.dtype)), shape));
  }
  return described;
}

nb::bytes generateCode(const Source& source) {
  std::string code;
  {
    const nb::gil_scoped_release released;
    code = source.generateCode();
  }
  return nb::bytes(code.data(), code.size());
}

void bindSource(nb::module_& module) {
  nb::class_<Source>(module, "Source")
      .def(nb::init<const std::vector<std::string>&, bool>(), WithoutGil())
      .def_prop_ro("files", [](const Source& self) { return self.model.filesRead; })
      .def_prop_ro("inputs", [](const Source& self) { return describe(self.signature.inputs); })
      .def_prop_ro("outputs", [](const Source& self) { return describe(self.signature.outputs); })
      .def_prop_ro("inputs_and_labels",
                   [](const Source& self) { return describe(self.signature.inputsAndLabels()); })
      .def_prop_ro("bounds",
                   [](const Source& self) {
                     nb::dict bounds;
                     for (const auto& [name, bound] : self.signature.bounds.others)
                       bounds[name.c_str()] = bound;
                     return bounds;
                   })
      .def_prop_ro("batch", [](const Source& self) { return self.options.batch; })
      .def_prop_ro("mixes_samples", [](const Source& self) { return self.signature.needsOneRun; })
      .def_ro("calibration", &Source::calibration)
      .def_prop_ro("machine", &Source::describeMachine)
      .def("generate_code", generateCode);
}

template <typename Kind>
nb::class_<Kind, Program> bindProgram(nb::module_& module, const char* name) {
  return nb::class_<Kind, Program>(module, name)
      .def("__init__", [](Kind* self, const Source& source,
                          const nb::bytes& code) { new (self) Kind(source, viewOf(code)); })
      .def("infer", &Kind::infer);
}

/// A method that applies `work` to the trainer and its one argument.
template <typename Argument, typename Work>
auto onTrainer(Work work) {
  return [work](TrainingProgram& self, const Argument& argument) {
    self.withTrainer([&](Trainer& trainer) { work(trainer, argument); });
  };
}

void bindPrograms(nb::module_& module) {
  nb::class_<Program>(module, "Program").def("check_sizes", &Program::checkSizes);
  bindProgram<InferenceProgram>(module, "InferenceProgram")
      .def("reset", &InferenceProgram::reset, nb::arg("stream").none())
      .def("limit_samples", &InferenceProgram::limitSamples)
      .def_prop_ro("workspace_bytes", &InferenceProgram::workspaceBytes);

  using Path = std::string;
  bindProgram<TrainingProgram>(module, "TrainingProgram")
      .def("step", &TrainingProgram::step)
      .def("measure", &TrainingProgram::measure)
      .def("parameters", &TrainingProgram::parameters)
      .def("set_learning_rate", onTrainer<double>(std::mem_fn(&Trainer::setLearningRate)))
      .def("load", onTrainer<Path>([](Trainer& self, const Path& path) { self.load(path, {}); }))
      .def("save", onTrainer<Path>(std::mem_fn(&Trainer::save)))
      .def("save_checkpoint",
           onTrainer<Path>([](Trainer& self, const Path& path) { self.saveCheckpoint(path); }))
      .def("restore_checkpoint", onTrainer<Path>(std::mem_fn(&Trainer::restoreCheckpoint)));
}

void bindOnnxHeader(nb::module_& module) {
  nb::class_<OnnxHeader>(module, "OnnxHeader")
      .def("__init__",
           [](OnnxHeader* self, const nb::bytes& bytes) { new (self) OnnxHeader(viewOf(bytes)); })
      .def_ro("inputs", &OnnxHeader::inputs)
      .def_ro("outputs", &OnnxHeader::outputs)
      .def_ro("producer_name", &OnnxHeader::producerName)
      .def_ro("graph_name", &OnnxHeader::graphName)
      .def_ro("graph_description", &OnnxHeader::graphDescription)
      .def_ro("domain", &OnnxHeader::domain)
      .def_ro("description", &OnnxHeader::description)
      .def_ro("version", &OnnxHeader::version)
      .def_ro("custom_metadata_map", &OnnxHeader::metadata);
}

using Floats = nb::ndarray<float, nb::c_contig, nb::device::cpu>;

void writeWeights(const std::string& path, const std::map<std::string, Floats>& arrays) {
  std::vector<runtime::NamedTensor> tensors;
  tensors.reserve(arrays.size());
  for (const auto& [name, array] : arrays)
    tensors.push_back({name,
                       {array.shape_ptr(), array.shape_ptr() + array.ndim()},
                       {array.data(), array.size()}});
  runtime::writeSafetensors(path, tensors, {});
}

void writeObject(const std::vector<std::string>& words) {
  const Command command = compileCommand();
  command.run(parseArguments(command, words));
}

/// Takes bytes, since the name of a file need not be UTF-8.
int runMain(const std::vector<nb::bytes>& encoded) {
  std::vector<std::string> words(encoded.size());
  std::ranges::transform(encoded, words.begin(), viewOf);
  return runProcess(words);
}

void bindAll(nb::module_& module) {
  // A daemon thread may well hold a model when the interpreter ends.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate);
  module.attr("version") = NNC_VERSION;
  module.def("main", runMain);
  module.def("write_object", writeObject, WithoutGil());
  module.def("write_weights", writeWeights);
  bindSource(module);
  bindPrograms(module);
  bindOnnxHeader(module);
}

} // namespace
} // namespace nnc::python

NB_MODULE(_native, module) { // NOLINT(readability-identifier-naming,performance-*)
  nnc::python::bindAll(module);
}

#pragma once

#include "call.h"
#include "runtime/session.h"
#include "runtime/trainer.h"
#include "source.h"

#include <mutex>

/// Compiled models that run on Python's arrays. They are called with the GIL, and release it while
/// they compute. A call returns None if `Call::borrow` declines its arrays.
namespace nnc::python {

class Program {
public:
  /// Throws nnc::Error, which names the cause, if a call cannot have this count and these sizes.
  void checkSizes(size_t count, const std::vector<size_t>& sizes) const;

protected:
  Program(const Source& source, std::string_view code);

  const nnc_model& model() const { return *jit_.descriptor(); }

  JitModel jit_;
  std::shared_ptr<const nnc_pool> pool_;
  Interface interface_;
};

class InferenceProgram : public Program {
public:
  InferenceProgram(const Source& source, std::string_view code);

  nb::object infer(const nb::tuple& inputs);
  /// Starts the state's streams afresh: one, or all.
  void reset(std::optional<size_t> stream);

  size_t workspaceBytes() const { return model().infer.workspace_bytes; }
  /// Leaves calls with more samples to another program.
  void limitSamples(size_t most) { interface_.mostSamples = most; }

private:
  void run(const runtime::Inference& call);

  runtime::Buffer packed_;
  std::mutex mutex_;
  /// Those that no call is using. Calls that share a state take turns with one session.
  std::vector<std::unique_ptr<runtime::Session>> sessions_;
};

class TrainingProgram : public Program {
public:
  TrainingProgram(const Source& source, std::string_view code);

  nb::object infer(const nb::tuple& inputs);
  /// These two take the inputs, then the labels. One returns the loss, and the other True.
  nb::object step(const nb::tuple& arrays);
  nb::object measure(const nb::tuple& arrays);
  /// A copy of each, by name.
  nb::dict parameters();

  /// Does `work` with the trainer, without the GIL, when no other thread does.
  template <typename Work>
  auto withTrainer(Work work) {
    const nb::gil_scoped_release released;
    const std::scoped_lock lock(mutex_);
    return work(trainer_);
  }

private:
  std::mutex mutex_;
  runtime::Trainer trainer_;
};

} // namespace nnc::python

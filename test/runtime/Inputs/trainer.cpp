// Drives the trainer of ../trainer.test's model through the public interface.

#include "model.h"

#include <nnc/nnc.hpp>

#include <array>
#include <cmath>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <sys/resource.h>

namespace {

size_t allocations = 0;

struct Samples {
  std::array<float, 10> x{1, 10, 2, 30, 3, 20, 4, 50, 10, 40};
  std::array<int32_t, 5> y{0, 1, 2, 1, 0};
  const float* input = x.data();
  const void* label = y.data();

  nnc_batch first(size_t count) const { return {count, &input, &label}; }
};

const Samples kSamples;

void require(bool holds, const char* property) {
  std::printf("%s: %s\n", holds ? "ok" : "FAILED", property);
}

template <typename Action>
void showError(const char* what, Action action) {
  try {
    action();
    std::printf("FAILED: %s is accepted\n", what);
  } catch (const nnc::Error& error) {
    std::printf("%s: %d: %s\n", what, error.code(), error.what());
  }
}

nnc::Trainer unmeasuredTrainer(int optimizer = NNC_ADAM, uint64_t seed = 7) {
  return {model_model, nnc_optimizer_defaults(optimizer), seed};
}

nnc::Trainer newTrainer() {
  nnc::Trainer trainer = unmeasuredTrainer();
  trainer.measure(kSamples.first(5));
  return trainer;
}

/// The bytes of all that the trainer would go on from.
std::string stateOf(const nnc::Trainer& trainer) {
  trainer.saveCheckpoint("state");
  std::ostringstream bytes;
  bytes << std::ifstream("state").rdbuf();
  return bytes.str();
}

template <typename Model>
std::array<float, 3> predict(Model& model) {
  std::array<float, 3> scores{};
  float* output = scores.data();
  model.infer(1, &kSamples.input, &output);
  return scores;
}

void checkFailures() {
  showError("unmeasured", [] { unmeasuredTrainer().step(kSamples.first(4)); });
  nnc::Trainer trainer = newTrainer();
  trainer.save("start.safetensors");
  const std::string before = stateOf(trainer);

  Samples wrong;
  showError("no gradients", [&] { trainer.applyGradients(); });
  showError("too many", [&] { trainer.step(kSamples.first(5)); });
  wrong.y[2] = 3;
  showError("label", [&] { trainer.step(wrong.first(4)); });
  showError("null", [&] { trainer.step({1, &wrong.input, nullptr}); });
  showError("rate", [&] { trainer.setLearningRate(-1); });
  showError("unknown layer", [&] { trainer.load("start.safetensors", {"hea"}); });
  showError("not a checkpoint", [&] { trainer.restoreCheckpoint("start.safetensors"); });
  showError("unwritable", [&] { trainer.save("absent/w"); });
  wrong.x[0] = NAN;
  showError("NaN", [&] { trainer.step(wrong.first(2)); });
  require(stateOf(trainer) == before, "failures change nothing");
}

void checkSteps() {
  nnc::Trainer whole = newTrainer();
  nnc::Trainer halves = newTrainer();
  const bool sameLoss = whole.step(kSamples.first(4)) == halves.computeGradients(kSamples.first(4));
  halves.applyGradients();
  require(sameLoss && stateOf(whole) == stateOf(halves), "a step is computing and applying");

  const std::array early = predict(whole);
  const size_t allocated = allocations;
  for (int i = 0; i < 5; ++i)
    whole.step(kSamples.first(3));
  const std::array late = predict(whole);
  require(allocations == allocated, "steps and predictions allocate nothing");

  whole.save("trained.safetensors");
  const nnc::Weights weights(model_model, "trained.safetensors");
  nnc::Session session(model_model, weights.packed());
  require(late != early && late == predict(session), "predictions follow the weights");

  whole.load("trained.safetensors", {"head"});
  whole.save("reset.safetensors");
}

void checkCheckpoint() {
  nnc::Trainer original = newTrainer();
  original.step(kSamples.first(4));
  original.saveCheckpoint("checkpoint");
  showError("not weights", [&] { original.load("checkpoint"); });
  showError("other optimizer", [] { unmeasuredTrainer(NNC_SGD).restoreCheckpoint("checkpoint"); });

  // A save that fails halfway must leave the checkpoint that is restored below.
  std::signal(SIGXFSZ, SIG_IGN);
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit tight{4096, usual.rlim_max};
  setrlimit(RLIMIT_FSIZE, &tight);
  showError("full", [] { newTrainer().saveCheckpoint("checkpoint"); });
  setrlimit(RLIMIT_FSIZE, &usual);

  nnc::Trainer restored = unmeasuredTrainer(NNC_ADAM, /*seed=*/8);
  restored.restoreCheckpoint("checkpoint");
  original.step(kSamples.first(3));
  restored.step(kSamples.first(3));
  require(stateOf(original) == stateOf(restored), "a checkpoint continues bit for bit");
}

} // namespace

void* operator new(size_t bytes) {
  ++allocations;
  return std::malloc(bytes);
}
void operator delete(void* memory) noexcept {
  std::free(memory);
}
void operator delete(void* memory, size_t /*bytes*/) noexcept {
  std::free(memory);
}

int main() try {
  checkFailures();
  checkSteps();
  checkCheckpoint();
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}

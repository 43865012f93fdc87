#include "on_cpu.h"
#include "on_gpu.h"
#include "runtime/gpu/device.h"

#include <nnc/nnc.hpp>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <fstream>
#include <iterator>
#include <source_location>

namespace {

using nnc::runtime::gpu::Device;
using nnc::runtime::gpu::Driver;
using nnc::runtime::gpu::Owned;
using Floats = std::vector<float>;

/// More than two batches, and not a whole number of them.
constexpr size_t kSamples = 11;
constexpr size_t kBatch = 4;

void expect(bool holds, std::source_location where = std::source_location::current()) {
  if (!holds)
    throw std::logic_error("line " + std::to_string(where.line()));
}

bool areClose(const Floats& a, const Floats& b) {
  return std::ranges::equal(a, b, [](float x, float y) { return std::abs(x - y) < 1e-5F; });
}

template <typename Action>
int errorOf(Action action) {
  try {
    action();
  } catch (const nnc::Error& error) {
    return error.code();
  }
  return NNC_OK;
}

Floats waves(size_t count, float step) {
  Floats values(count);
  for (size_t i = 0; i < count; ++i)
    values[i] = std::sin(step * static_cast<float>(i * i));
  return values;
}

struct Samples {
  Floats x = waves(kSamples * ON_GPU_X_SIZE, 0.7F);
  Floats y = waves(kSamples * ON_GPU_OUTPUT_SIZE, 1.3F);
  const float* input = x.data();
  const void* label = y.data();
  nnc_batch batch{kBatch, &input, &label};
};

template <typename Runner>
Floats predict(Runner& runner) {
  const Samples samples;
  Floats y(samples.y.size());
  float* output = y.data();
  runner.infer(kSamples, &samples.input, &output);
  return y;
}

std::string checkpointOf(const nnc::Trainer& trainer) {
  trainer.saveCheckpoint("checkpoint");
  std::ifstream file("checkpoint", std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

nnc::Trainer trainerOf(const nnc_model& model) {
  nnc_optimizer optimizer = nnc_optimizer_defaults(NNC_ADAM);
  optimizer.learning_rate = 0.01;
  return {model, optimizer, /*seed=*/1};
}

/// Floats in the GPU's memory that start `skew` floats after an aligned address.
struct OnDevice {
  OnDevice(const Device& device, const Floats& values, size_t skew)
      : memory(device.allocate((values.size() + skew) * sizeof(float))),
        floats(static_cast<float*>(memory.get()) + skew) {
    device.copyNow(floats, values.data(), values.size() * sizeof(float));
  }

  Owned memory;
  float* floats;
};

void sessionsAgree(const Device& device) {
  trainerOf(on_cpu_model).save("weights.safetensors");
  const nnc::Weights cpuWeights(on_cpu_model, "weights.safetensors");
  const nnc::Weights gpuWeights(on_gpu_model, "weights.safetensors");
  nnc::Session cpu(on_cpu_model, cpuWeights.packed());
  nnc::Session gpu(on_gpu_model, gpuWeights.packed());
  const Floats fromHost = predict(gpu);
  expect(areClose(fromHost, predict(cpu)));

  for (const size_t skew : {0, 1}) {
    const Owned stream = device.createStream();
    Floats y(fromHost.size());
    const OnDevice input(device, Samples().x, skew);
    const OnDevice output(device, y, skew);
    gpu.inferOnDevice(kSamples, &input.floats, &output.floats, stream.get());
    device.call(&Driver::copy, y.data(), output.floats, y.size() * sizeof(float), stream.get());
    device.call(&Driver::waitForStream, stream.get());
    expect(y == fromHost);
  }

  expect(errorOf([&] { nnc::Session(on_gpu_model, cpuWeights.packed()); }) == NNC_ERROR_WEIGHTS);
  expect(errorOf([&] { cpu.inferOnDevice(0, nullptr, nullptr, nullptr); }) == NNC_ERROR_ARGUMENT);
  nnc_model elsewhere = on_gpu_model;
  elsewhere.device = Device::count();
  expect(errorOf([&] { nnc::Session(elsewhere, gpuWeights.packed()); }) == NNC_ERROR_DEVICE);
}

void allWaysToStepAgree(const Device& device) {
  constexpr int kSteps = 7;
  const Samples samples;
  nnc::Trainer cpu = trainerOf(on_cpu_model);
  nnc::Trainer waiting = trainerOf(on_gpu_model);
  nnc::Trainer queued = trainerOf(on_gpu_model);
  nnc::Trainer fromDevice = trainerOf(on_gpu_model);
  const Owned stream = device.createStream();
  const Floats garbage(samples.x.size(), NAN);
  const OnDevice x(device, garbage, 1);
  const OnDevice y(device, samples.y, 0);
  const void* label = y.floats;
  const auto fill = [&](const Floats& values) {
    device.call(&Driver::copy, x.floats, values.data(), values.size() * sizeof(float),
                stream.get());
  };

  double lossSum = 0;
  for (int step = 0; step < kSteps; ++step) {
    cpu.queueStep(samples.batch);
    lossSum += double{kBatch} * waiting.step(samples.batch);
    queued.queueStep(samples.batch);
    // The batch is there only for its turn in the stream.
    fill(samples.x);
    fromDevice.queueStepOnDevice({kBatch, &x.floats, &label}, stream.get());
    fill(garbage);
  }
  expect(std::abs(cpu.finishSteps() - lossSum) < 1e-5 * lossSum);
  expect(queued.finishSteps() == lossSum && fromDevice.finishSteps() == lossSum);
  expect(areClose(predict(waiting), predict(cpu)));
  expect(checkpointOf(queued) == checkpointOf(waiting));
  expect(checkpointOf(fromDevice) == checkpointOf(waiting));
}

void changedGradientsAreApplied() {
  const auto train = [](const nnc_model& model) {
    nnc::Trainer trainer = trainerOf(model);
    float* gradients = trainer.gradients();
    for (int step = 0; step < 3; ++step) {
      trainer.computeGradients(Samples().batch);
      std::for_each_n(gradients, model.training->trainable_size / 2, [](float& x) { x = -x; });
      trainer.applyGradients();
    }
    return predict(trainer);
  };
  expect(areClose(train(on_gpu_model), train(on_cpu_model)));
}

void failedStepsChangeNothing() {
  nnc::Trainer trainer = trainerOf(on_gpu_model);
  trainer.step(Samples().batch);
  const std::string before = checkpointOf(trainer);
  // The second overflows only the running variance.
  for (const float bad : {NAN, 1e30F}) {
    Samples samples;
    samples.x[1] = bad;
    expect(errorOf([&] { trainer.step(samples.batch); }) == NNC_ERROR_NOT_FINITE);
    expect(errorOf([&] { trainer.computeGradients(samples.batch); }) == NNC_ERROR_NOT_FINITE);
    trainer.queueStep(samples.batch);
    trainer.queueStep(samples.batch);
    expect(errorOf([&] { trainer.finishSteps(); }) == NNC_ERROR_NOT_FINITE);
    expect(checkpointOf(trainer) == before);
  }
}

} // namespace

int main() try {
  const Device device(0);
  sessionsAgree(device);
  allWaysToStepAgree(device);
  changedGradientsAreApplied();
  failedStepsChangeNothing();
} catch (const std::exception& error) {
  std::fprintf(stderr, "failed: %s\n", error.what());
  return 1;
}

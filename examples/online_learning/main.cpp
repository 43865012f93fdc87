// Learns a machine's temperature from a stream of readings, predicting each before it learns from
// it. Halfway through, the fan's filter clogs, and the model follows. The readings are synthetic.
//
//   nnc thermal.net --train --batch 16 -o thermal.o
//   c++ -O2 -I. main.cpp thermal.o -lnnc_runtime -pthread -o online && ./online thermal.safetensors

#include "thermal.h"

#include <nnc/nnc.hpp>

#include <array>
#include <cmath>
#include <cstdio>
#include <random>

namespace {

constexpr size_t kBatch = 16;
constexpr int kStepsPerReport = 250;
constexpr int kReports = 8;

template <size_t Count>
struct Readings {
  std::array<float, Count * THERMAL_SENSORS_SIZE> sensors;
  std::array<float, Count> temperatures;
};

// NOLINTNEXTLINE(bugprone-random-generator-seed): each run should print the same.
class Machine {
public:
  void clogFilter() { airflow_ = 0.4F; }

  template <size_t Count>
  Readings<Count> read() {
    Readings<Count> readings{};
    for (size_t i = 0; i < Count; ++i) {
      const float watts = readings.sensors[2 * i] = uniform(20, 200);
      const float rpm = readings.sensors[2 * i + 1] = uniform(500, 3000);
      readings.temperatures[i] = 21 + watts / (2 + airflow_ * rpm / 500) + uniform(-0.5F, 0.5F);
    }
    return readings;
  }

private:
  float uniform(float low, float high) {
    return std::uniform_real_distribution<float>(low, high)(random_);
  }

  std::mt19937 random_;
  float airflow_ = 1;
};

/// Gives `standardize` and `unstandardize` the scale of the readings.
void calibrate(nnc::Trainer& trainer, const Readings<256>& readings) {
  const float* inputs[] = {readings.sensors.data()};
  const void* labels[] = {readings.temperatures.data()};
  trainer.measure({readings.temperatures.size(), inputs, labels});
}

/// Returns the mean error of the predictions.
float predictThenLearn(nnc::Trainer& trainer, const Readings<kBatch>& readings) {
  std::array<float, kBatch> predictions{};
  const float* inputs[] = {readings.sensors.data()};
  float* outputs[] = {predictions.data()};
  trainer.infer(kBatch, inputs, outputs);

  const void* labels[] = {readings.temperatures.data()};
  trainer.step({kBatch, inputs, labels});

  float error = 0;
  for (size_t i = 0; i < kBatch; ++i)
    error += std::abs(predictions[i] - readings.temperatures[i]);
  return error / kBatch;
}

} // namespace

int main(int argc, char** argv) try {
  nnc_optimizer optimizer = nnc_optimizer_defaults(NNC_ADAM);
  optimizer.learning_rate = 0.005;
  nnc::Trainer trainer(thermal_model, optimizer);
  Machine machine;
  calibrate(trainer, machine.read<256>());

  for (int report = 1; report <= kReports; ++report) {
    float error = 0;
    for (int step = 0; step < kStepsPerReport; ++step)
      error += predictThenLearn(trainer, machine.read<kBatch>());
    std::printf("step %4d: off by %.2f degrees\n", report * kStepsPerReport,
                error / kStepsPerReport);
    if (report == kReports / 2) {
      std::puts("the filter clogs");
      machine.clogFilter();
    }
  }
  if (argc > 1)
    trainer.save(argv[1]);
} catch (const nnc::Error& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}

// Trains one model, and then calls it and another from several threads at once, on its own pool.

#include "dense.h"
#include "line.h"

#include <nnc/nnc.hpp>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdio>
#include <functional>
#include <thread>

namespace {

using Floats = std::vector<float>;

constexpr int kWorkers = 3;
constexpr int kCallers = 4;
constexpr size_t kCount = 16;

void onThreads(int count, const std::function<void(int)>& work) {
  std::vector<std::thread> threads(count);
  for (int i = 0; i < count; ++i)
    threads[i] = std::thread(work, i);
  for (std::thread& thread : threads)
    thread.join();
}

/// `context` counts the tasks that workers other than the first have run.
void parallelFor(void* context, size_t tasks, nnc_task_fn fn, void* arg) {
  onThreads(kWorkers, [&](int worker) {
    for (size_t task = worker; task < tasks; task += kWorkers) {
      fn(arg, task, worker);
      *static_cast<std::atomic<int>*>(context) += worker != 0 ? 1 : 0;
    }
  });
}

/// Small whole numbers, so that their sums of products are exact in any order.
Floats pattern(size_t size, size_t start) {
  Floats values(size);
  for (size_t i = 0; i < size; ++i)
    values[i] = static_cast<float>((start + i) * 7 % 11) - 5;
  return values;
}

Floats expectedOfDense(const Floats& x) {
  const Floats weights = pattern(size_t{DENSE_OUTPUT_SIZE} * DENSE_X_SIZE, 0);
  Floats y(kCount * DENSE_OUTPUT_SIZE);
  for (size_t i = 0; i < y.size(); ++i) {
    for (size_t k = 0; k < DENSE_X_SIZE; ++k)
      y[i] += x[i / DENSE_OUTPUT_SIZE * DENSE_X_SIZE + k] *
              weights[i % DENSE_OUTPUT_SIZE * DENSE_X_SIZE + k];
    y[i] = std::max(y[i], 0.0F);
  }
  return y;
}

Floats expectedOfLine(const Floats& x) {
  Floats y(kCount);
  for (size_t i = 0; i < kCount; ++i)
    y[i] = 2 * x[2 * i] - 3 * x[2 * i + 1] + 1;
  return y;
}

void trainLine(const nnc_pool& pool, const char* path) {
  nnc_optimizer optimizer = nnc_optimizer_defaults(NNC_SGD);
  optimizer.learning_rate = 0.04;
  nnc::Trainer trainer(line_model, optimizer, /*seed=*/0, &pool);
  for (size_t step = 0; step < 300; ++step) {
    const Floats x = pattern(kCount * LINE_X_SIZE, step);
    const Floats y = expectedOfLine(x);
    const float* inputs[] = {x.data()};
    const void* labels[] = {y.data()};
    trainer.step({kCount, inputs, labels});
  }
  trainer.save(path);
}

bool denseIsRight(const nnc_pool& pool, size_t start) {
  const Floats x = pattern(kCount * DENSE_X_SIZE, start);
  Floats y(kCount * DENSE_OUTPUT_SIZE);
  std::vector<char> workspace(dense_workspace_bytes(pool.threads));
  return dense_infer(dense_weights, kCount, x.data(), y.data(), workspace.data(), workspace.size(),
                     &pool) == NNC_OK &&
         y == expectedOfDense(x);
}

bool lineIsRight(const nnc::Weights& weights, const nnc_pool& pool, size_t start) {
  const Floats x = pattern(kCount * LINE_X_SIZE, start);
  Floats y(kCount);
  const float* inputs[] = {x.data()};
  float* outputs[] = {y.data()};
  nnc::Session(line_model, weights.packed(), &pool).infer(kCount, inputs, outputs);
  return std::equal(y.begin(), y.end(), expectedOfLine(x).begin(),
                    [](float got, float expected) { return std::abs(got - expected) < 1e-3F; });
}

} // namespace

int main() try {
  std::atomic<int> sharedTasks = 0;
  const nnc_pool pool = {kWorkers, &sharedTasks, parallelFor};
  trainLine(pool, "line.safetensors");
  const nnc::Weights weights(line_model, "line.safetensors");

  std::atomic<int> right = 0;
  onThreads(kCallers, [&](int caller) {
    for (int round = 0; round < 5; ++round)
      right += denseIsRight(pool, caller + round) && lineIsRight(weights, pool, caller) ? 1 : 0;
  });
  std::printf("%d of 20 rounds right; %d tasks on other workers\n", right.load(),
              sharedTasks.load());
} catch (const nnc::Error& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}

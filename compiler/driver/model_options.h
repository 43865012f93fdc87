#pragma once

#include "compile/compilation.h"
#include "driver/command_line.h"
#include "frontend/load_model.h"

/// The options that several commands share, and what they mean.
namespace nnc {

inline constexpr Option kWeights{"--weights", "FILE", "the weights, as safetensors"};
inline constexpr Option kBatchSize{"--batch", "N",
                                   "samples computed at once (default 1; 64 to train or eval)"};
inline constexpr Option kThreads{"--threads", "N", "default: the cores this process may use"};
inline constexpr Option kJson{"--json", "", "print the results as JSON"};
inline constexpr Option kTrain{"--train", "", "compile the training step too"};
inline constexpr Option kTarget{"--target", "TRIPLE", "default: this machine"};
inline constexpr Option kCpu{"--cpu", "A,B,...",
                             "the best runs; default: this machine's, or the target's oldest"};

inline constexpr int64_t kDefaultTrainingBatch = 64;

/// `options`, then --device and --precision.
std::vector<Option> withDeviceOptions(std::vector<Option> options);

/// `options`, then those that every command has: --cut, --loss, --shape, -O, --passes and
/// --print-after.
std::vector<Option> withModelOptions(std::vector<Option> options);

/// The model, as --cut, --loss and --shape ask for it.
Graph loadModel(const Arguments& arguments);
/// The same, with all that the command reads: the model's files, the weights, and the paths that
/// the options `inputs` give.
LoadedModel loadModelWithFiles(const Arguments& arguments,
                               std::initializer_list<Option> inputs = {});

/// From whichever of -O, --passes, --print-after, --batch, --train, --target, --cpu, --device and
/// --precision are given.
/// With --train the default batch is kDefaultTrainingBatch.
CompileOptions compileOptions(const Arguments& arguments, int64_t defaultBatch = 1);

/// As nnc_pool_create takes it: 0 without --threads.
int threadCount(const Arguments& arguments);

} // namespace nnc

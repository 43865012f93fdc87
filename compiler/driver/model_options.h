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
inline constexpr Option kPrecision{"--precision", "f32|tf32|bf16|int8",
                                   "what the operands of products are rounded to (default f32)"};
inline constexpr Option kSet{"--set", "INPUT=X,...", "make an input a constant", true};
inline constexpr Option kStream{"--stream", "SIZE", "take the sequence along this size in pieces"};
inline constexpr Option kState{"--state", "IN=OUT", "make an output the next call's input", true};
inline constexpr Option kSize{"--size", "SIZE=N", "a run-time size's value (default: its --max)",
                              true};

inline constexpr int64_t kDefaultTrainingBatch = 64;

/// `options`, then --device and --precision.
std::vector<Option> withDeviceOptions(std::vector<Option> options);

/// `options`, then those that change what a model computes: --cut, --shape and --set.
std::vector<Option> withGraphOptions(std::vector<Option> options);

/// Those, then what every command that compiles has: --loss, --max, -O, --passes and --print-after.
std::vector<Option> withModelOptions(std::vector<Option> options);

/// From --cut, --loss, --shape and --set.
ModelOptions modelOptions(const Arguments& arguments);

/// The model, with the bounds of --max. --size stands in for those that are missing.
LoadedModel loadModel(const Arguments& arguments, const ModelOptions& options);

/// Where a command finds the bounds of run-time sizes.
enum class SizesFrom { Options, Data };

/// The model as the options ask for it, with all that the command reads: the model's files, the
/// weights, and the paths that the options `inputs` give. The first of those names any data.
LoadedModel loadModelWithFiles(const Arguments& arguments, std::initializer_list<Option> inputs,
                               SizesFrom sizes);

/// The values of an option such as --max.
std::vector<Sizes::Size> sizesGivenBy(const Arguments& arguments, const Option& option);

/// The model's bounds, but for the values that --size gives.
Sizes chosenSizes(const Arguments& arguments, const LoadedModel& model);

/// From whichever of -O, --passes, --print-after, --batch, --train, --state, --stream, --target,
/// --cpu,
/// --device and
/// --precision are given.
/// With --train the default batch is at least kDefaultTrainingBatch.
CompileOptions compileOptions(const Arguments& arguments, int64_t defaultBatch = 1);

/// As nnc_pool_create takes it: 0 without --threads.
int threadCount(const Arguments& arguments);

} // namespace nnc

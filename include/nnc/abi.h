/* What generated objects and the runtime agree on. Each generated header repeats this text. */
#ifndef NNC_ABI_H
#define NNC_ABI_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define NNC_ABI_VERSION 2

/* What generated functions return. The runtime's own codes, in nnc.h, start at 16. */
enum {
  NNC_OK = 0,
  NNC_ERROR_WORKSPACE = 1, /* the workspace is too small */
  NNC_ERROR_WEIGHTS = 2,   /* the weights were not packed for this code */
  NNC_ERROR_CPU = 3,       /* this CPU lacks instructions that the code uses */
  NNC_ERROR_COUNT = 4,     /* more samples than a training step was compiled for, or none */
  NNC_ERROR_SIZE = 5,      /* a size is above its bound, or the layers cannot take it */
  NNC_ERROR_INDEX = 6      /* an index lies outside its table */
};

typedef void (*nnc_task_fn)(void* arg, size_t task, int worker);

/* parallel_for calls fn(arg, task, worker) once for each task below `tasks`, in any order, and
   returns when all have. Calls that run at the same time have different workers, below `threads`.
 */
struct nnc_pool {
  int threads;
  void* context;
  void (*parallel_for)(void* context, size_t tasks, nnc_task_fn fn, void* arg);
};

/* Code for a GPU is a module of PTX and tables of launches, which the runtime carries out. */

enum { NNC_GPU_WORKSPACE = -1, NNC_GPU_CONSTANTS = -2 };

/* The memory behind one of a kernel's pointers, at the largest batch. */
struct nnc_gpu_buffer {
  size_t offset;
  size_t bytes;
  int32_t base; /* the number of an argument, NNC_GPU_WORKSPACE or NNC_GPU_CONSTANTS */
  int32_t is_written;
};

/* The kernel takes the number of samples and each size as int32, then a pointer to each buffer. */
struct nnc_gpu_launch {
  const char* kernel;
  size_t buffer_count;
  const struct nnc_gpu_buffer* buffers;
  uint32_t blocks;
  uint32_t threads;
  uint32_t shared_bytes;
};

struct nnc_gpu_argument {
  size_t tensor;         /* its number for nnc_model's `shape` */
  int32_t element_bytes; /* 0 if it is no input, output or label */
  int32_t has_samples;   /* 0 if all samples share it */
};

struct nnc_gpu_program {
  size_t launch_count;
  const struct nnc_gpu_launch* launches;
  size_t constants_bytes;
  const void* constants;
  size_t batch; /* the most samples in one run */
  size_t argument_count;
  const struct nnc_gpu_argument* arguments; /* without the sizes */
  size_t size_count;
  /* If 1, the kernels take one more argument: an int32 that they set to 0, unless an index lies
     outside its table. */
  int32_t checks_indices;
};

/* Generated code with its tensors in an array. A call needs
   workspace_bytes + threads * scratch_bytes of workspace, where threads is 1 without a pool.
   A function that runs on a GPU has `gpu` in place of `call`. */
struct nnc_function {
  int (*call)(void* const* arguments, size_t count, void* workspace, size_t workspace_bytes,
              const struct nnc_pool* pool);
  size_t workspace_bytes;
  size_t scratch_bytes;
  const struct nnc_gpu_program* gpu;
};

/* The types of elements. A bool is one byte, 0 or 1. */
enum {
  NNC_FLOAT32 = 0,
  NNC_INT32 = 1,
  NNC_FLOAT16 = 2,
  NNC_INT64 = 3,
  NNC_INT8 = 4,
  NNC_UINT8 = 5,
  NNC_BOOL = 6,
  NNC_FLOAT64 = 7,
  NNC_BFLOAT16 = 8,
  NNC_INT16 = 9,
  NNC_UINT16 = 10,
  NNC_UINT32 = 11,
  NNC_UINT64 = 12
};

struct nnc_tensor {
  const char* name;
  const int64_t* shape; /* for an input, output or label: of one sample, at the largest sizes */
  size_t size;          /* the product of `shape` */
  int32_t rank;
  int32_t type;
};

/* The length of an axis that each call chooses, from 1 to `max`. */
struct nnc_size {
  const char* name;
  size_t max;
};

#define NNC_MAX_RANK 17

/* The shape of a whole tensor in one call, with all its samples. */
struct nnc_shape {
  int64_t dims[NNC_MAX_RANK];
  size_t size; /* the product of `dims` */
  int32_t rank;
};

/* How training starts a parameter. */
enum {
  NNC_INIT_CONSTANT = 0,  /* every element is `scale` */
  NNC_INIT_UNIFORM = 1,   /* between -scale and scale */
  NNC_INIT_GIVEN = 2,     /* `values` */
  NNC_INIT_DATA_MEAN = 3, /* these three are measured on the training data */
  NNC_INIT_DATA_SPREAD = 4,
  NNC_INIT_DATA_SAMPLES = 5
};

/* A model's parameters lie in one block of floats, each in PyTorch's layout, trainable ones first.
 */
struct nnc_parameter {
  struct nnc_tensor tensor;
  size_t offset; /* in floats */
  const float* values;
  float scale;
  int32_t init;
  int32_t is_statistic; /* 1 if computing gradients updates it */
};

/* What a label means. */
enum {
  NNC_LABEL_VALUES = 0, /* floats with the shape of the output */
  NNC_LABEL_CLASS = 1,  /* int32 indices along the output's first axis after batch */
  NNC_LABEL_BINARY = 2  /* floats with the shape of the output: from 0 to 1, or -1 and 1 */
};

struct nnc_label {
  struct nnc_tensor tensor;
  int32_t kind;
  int32_t output; /* the output that it is the answer for */
};

/* The floats that the update functions take as their `rates`. */
enum {
  NNC_RATE_LEARNING = 0,
  NNC_RATE_MOMENTUM = 1, /* SGD's momentum, or Adam's beta1 */
  NNC_RATE_BETA2 = 2,
  NNC_RATE_EPSILON = 3,
  NNC_RATE_CORRECTION1 = 4, /* Adam's 1 - beta1^step */
  NNC_RATE_CORRECTION2 = 5, /* Adam's 1 - beta2^step */
  NNC_RATE_L1 = 6,
  NNC_RATE_L2 = 7,             /* added to the gradient */
  NNC_RATE_DECAY = 8,          /* AdamW's, applied to the weights */
  NNC_RATE_GRADIENT_SCALE = 9, /* for clipping */
  NNC_RATE_SKIP = 10,          /* unless it is 0, the update changes nothing */
  NNC_RATE_COUNT = 11
};

/* Follows the backward pass, which fills the block of gradients from its end. Between kernels, and
   with denormals flushed, `reached` is told that the code is done with the floats from `first` on.
 */
struct nnc_listener {
  void* context;
  void (*reached)(void* context, size_t first);
};

/* Gradients and moments are blocks of trainable_size floats, laid out like the parameters. */
struct nnc_training {
  size_t batch;
  size_t trainable_size;
  /* The part of the parameters from the first to the last that has is_statistic, in floats. */
  size_t statistics_offset;
  size_t statistics_size;
  size_t label_count;
  const struct nnc_label* labels;
  /* Arguments: parameters, gradients, float loss[1], int32 dropout[2], an nnc_listener or null,
     inputs..., labels..., sizes. Writes the mean loss and its gradients, and updates running
     statistics in the parameters. `dropout` is a random key, then the place of the first sample in
     a batch that is split over several calls. */
  struct nnc_function gradients;
  /* Arguments: gradients, float sum_of_squares[1]. For this and the next two, count is 1. */
  struct nnc_function gradient_norm;
  /* Arguments: parameters, gradients, rates, velocity. */
  struct nnc_function sgd;
  /* Arguments: parameters, gradients, rates, first moments, second moments. */
  struct nnc_function adam;
  /* Arguments: parameters, inputs..., labels..., one buffer for each parameter that is measured on
     data, in order, and sizes. Writes to each the `count` samples that it is measured on; a sample
     has the parameter's size, or one row's for NNC_INIT_DATA_SAMPLES. `call` is null if there are
     none. */
  struct nnc_function probe;
};

/* What only a model for a GPU has. Its `pack` and `probe` run on the CPU. */
struct nnc_gpu {
  const char* ptx;
  uint64_t fingerprint; /* what its packed weights start with */
  /* With --train, these two let the GPU reject a step without asking the CPU. */
  /* Arguments: parameters, saved statistics. Copies the statistics. */
  struct nnc_function save_statistics;
  /* Arguments: parameters, saved statistics, float loss[1], float sum_of_squares[1], settings,
     rates, float report[2]. `settings` are rates with the largest norm, or 0, in place of
     NNC_RATE_GRADIENT_SCALE. Writes the rates. If a loss, norm or statistic is not finite, it sets
     NNC_RATE_SKIP and restores the statistics. Reports the loss and NNC_RATE_SKIP. */
  struct nnc_function guard;
};

struct nnc_model {
  uint32_t version; /* NNC_ABI_VERSION; always the first field */
  const char* name;
  size_t input_count;
  const struct nnc_tensor* inputs;
  size_t output_count;
  const struct nnc_tensor* outputs;
  size_t parameter_count;
  const struct nnc_parameter* parameters;
  size_t parameters_size; /* floats in the block */
  /* Tensors that a weights file may hold although this code has no use for them. */
  size_t unused_count;
  const char* const* unused;
  size_t packed_bytes;
  const void* weights; /* packed and embedded, or null */
  /* Arguments: parameters, packed weights; count is 1. `call` is null if weights are embedded in a
     model that cannot be trained. */
  struct nnc_function pack;
  /* Arguments: packed weights, inputs..., outputs..., sizes, state. */
  struct nnc_function infer;
  const struct nnc_training* training; /* null unless compiled with --train */
  const struct nnc_gpu* gpu;           /* null unless compiled with --device cuda */
  /* Which GPU to use. A program may change this in a copy of the struct. */
  int32_t device;
  /* The argument `sizes` has a size_t for each of these. Without any it is left out. */
  size_t size_count;
  const struct nnc_size* sizes;
  /* The most samples in one call of `infer`. It is SIZE_MAX if a call can be cut into runs. */
  size_t max_count;
  /* Writes the shape of a tensor in a call. `tensor` counts the inputs, then the outputs, then the
     labels. Returns NNC_OK, or NNC_ERROR_SIZE as that call would. */
  int (*shape)(size_t tensor, size_t count, const size_t* sizes, struct nnc_shape* shape);
  /* The argument `state` has this many bytes for each sample. If 0, it is left out. */
  size_t state_bytes;
};

#ifdef __cplusplus
}
#endif

#endif

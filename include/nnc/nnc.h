/* The nnc runtime: a thread pool, weights files, inference and training for compiled models.

   A function that returns int returns NNC_OK or an error code, which nnc_last_error explains.
   One that returns a pointer returns null for a null argument, and destroying null does nothing.
   Whatever a create function is given (model, pool, packed weights) must outlive what it creates.
   Pools and weights may be shared between threads; sessions and trainers serve one at a time. */
#ifndef NNC_NNC_H
#define NNC_NNC_H

#include <nnc/abi.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
  NNC_ERROR_ARGUMENT = 16,   /* a wrong call */
  NNC_ERROR_FILE = 17,       /* a file cannot be read or written, or does not fit the model */
  NNC_ERROR_SYSTEM = 18,     /* out of memory or threads */
  NNC_ERROR_LABEL = 19,      /* a label that the model's loss does not allow */
  NNC_ERROR_NOT_FINITE = 20, /* a weight, loss or gradient is NaN or infinite */
  NNC_ERROR_DEVICE = 21      /* the GPU or its driver is missing, too old, full or failing */
};

/* The message of this thread's latest error. */
const char* nnc_last_error(void);

/* Of one element of a type such as NNC_INT64; 0 if there is no such type. */
size_t nnc_type_bytes(int type);

/* Thread pool */

/* `threads` counts the caller; 0 means the cores that this process may use. In the child of
   a fork, an inherited pool still works, on the calling thread alone. */
int nnc_pool_create(int threads, struct nnc_pool** pool);
void nnc_pool_destroy(struct nnc_pool* pool);

/* Weights, packed for one model's code */

struct nnc_weights;

/* Reads a safetensors file that has PyTorch's names and layouts. */
int nnc_weights_load(const struct nnc_model* model, const char* path, struct nnc_weights** weights);
/* What the generated NAME_infer and nnc_session_create take. */
const void* nnc_weights_packed(const struct nnc_weights* weights);
/* An entry of the file's metadata, or null. "nnc.names" has the class and column names, as JSON. */
const char* nnc_weights_metadata(const struct nnc_weights* weights, const char* key);
void nnc_weights_destroy(struct nnc_weights* weights);

/* Inference: a session owns a workspace, and the state of a model compiled with --state */

struct nnc_session;

/* Null `packed` means the model's embedded weights; a null `pool`, the calling thread alone. */
int nnc_session_create(const struct nnc_model* model, const void* packed,
                       const struct nnc_pool* pool, struct nnc_session** session);
/* Takes one pointer to `count` samples for each of the model's inputs and outputs. They must all be
   float32, and have no run-time sizes. */
int nnc_session_infer(struct nnc_session* session, size_t count, const float* const* inputs,
                      float* const* outputs);
/* The same for any model. Each tensor has its own type. `sizes` has a value for each of the model's
   sizes, in their order, and may be null if there are none. */
int nnc_session_infer_any(struct nnc_session* session, size_t count, const size_t* sizes,
                          const void* const* inputs, void* const* outputs);
/* For a model compiled with --device cuda: the same two on pointers to the GPU's memory. They queue
   the work in `stream`, a CUstream or cudaStream_t, and return without waiting. So they cannot
   report NNC_ERROR_INDEX. */
int nnc_session_infer_on_device(struct nnc_session* session, size_t count,
                                const float* const* inputs, float* const* outputs, void* stream);
int nnc_session_infer_on_device_any(struct nnc_session* session, size_t count, const size_t* sizes,
                                    const void* const* inputs, void* const* outputs, void* stream);
/* With state, sample i of each call continues stream i. A call allocates only if it has more
   samples than any before it, and more than one. These two start all streams afresh, or just one.
 */
int nnc_session_reset(struct nnc_session* session);
int nnc_session_reset_stream(struct nnc_session* session, size_t stream);
void nnc_session_destroy(struct nnc_session* session);

/* Training, for models compiled with --train */

enum { NNC_SGD = 0, NNC_ADAM = 1, NNC_ADAMW = 2 };

/* The fields mean what they do in torch.optim. */
struct nnc_optimizer {
  int kind;
  double learning_rate;
  double momentum; /* SGD's momentum, or Adam's beta1 */
  double beta2;
  double epsilon;
  double weight_decay; /* an L2 penalty, except for AdamW, which decays the weights directly */
  double l1;
  double clip; /* the largest norm of all gradients together; 0 for no limit */
};

/* PyTorch's defaults for NNC_SGD, NNC_ADAM or NNC_ADAMW. */
struct nnc_optimizer nnc_optimizer_defaults(int kind);

/* `count` samples for each of the model's inputs and labels; nnc_label gives the labels' types. */
struct nnc_batch {
  size_t count;
  const float* const* inputs;
  const void* const* labels;
};

/* The same for a model with other types than float32, or with run-time sizes. */
struct nnc_any_batch {
  size_t count;
  const size_t* sizes;
  const void* const* inputs;
  const void* const* labels;
};

struct nnc_trainer;

/* Starts from the model's embedded weights if it has any, and otherwise draws them from `seed`. */
int nnc_trainer_create(const struct nnc_model* model, const struct nnc_optimizer* optimizer,
                       uint64_t seed, const struct nnc_pool* pool, struct nnc_trainer** trainer);
/* Starts again from a weights file. The `reset_count` layers or parameters that `reset` names, such
   as "fc" or "fc.bias", start afresh instead, whatever the file has for them. */
int nnc_trainer_load(struct nnc_trainer* trainer, const char* path, const char* const* reset,
                     size_t reset_count);
/* Sets the parameters that come from the training data (standardize, unstandardize, rbf) and were
   not loaded. A model that has such parameters needs this before its first step. Any count. */
int nnc_trainer_measure(struct nnc_trainer* trainer, const struct nnc_batch* samples);

/* Computes the mean loss of up to --batch samples and its gradients, and updates running
   statistics. If the loss is not finite it changes nothing and fails. `loss` may be null. */
int nnc_trainer_compute_gradients(struct nnc_trainer* trainer, const struct nnc_batch* batch,
                                  float* loss);
/* The model's trainable_size gradients, which may be changed before they are applied. */
float* nnc_trainer_gradients(struct nnc_trainer* trainer);
/* Clips the gradients and updates the weights. */
int nnc_trainer_apply_gradients(struct nnc_trainer* trainer);
/* Computes gradients and applies them. */
int nnc_trainer_step(struct nnc_trainer* trainer, const struct nnc_batch* batch, float* loss);
/* Like nnc_trainer_step, but a GPU is not waited for, so it computes while the next batch is
   prepared and copied. The batch may be reused at once. A step that fails changes nothing, and a
   later call of these three functions returns its error. */
int nnc_trainer_queue_step(struct nnc_trainer* trainer, const struct nnc_batch* batch);
/* The same for a batch in the GPU's memory, which is read in the order of `stream`. Its labels are
   not checked. */
int nnc_trainer_queue_step_on_device(struct nnc_trainer* trainer, const struct nnc_batch* batch,
                                     void* stream);
/* Waits for the queued steps. `loss_sum` may be null, and gets the sum of their samples' losses. */
int nnc_trainer_finish_steps(struct nnc_trainer* trainer, double* loss_sum);
int nnc_trainer_set_learning_rate(struct nnc_trainer* trainer, double rate);

/* Like nnc_session_infer, with the current weights. */
int nnc_trainer_infer(struct nnc_trainer* trainer, size_t count, const float* const* inputs,
                      float* const* outputs);

/* For any model: each does what the function without `_any` does. */
int nnc_trainer_measure_any(struct nnc_trainer* trainer, const struct nnc_any_batch* samples);
int nnc_trainer_compute_gradients_any(struct nnc_trainer* trainer,
                                      const struct nnc_any_batch* batch, float* loss);
int nnc_trainer_step_any(struct nnc_trainer* trainer, const struct nnc_any_batch* batch,
                         float* loss);
int nnc_trainer_queue_step_any(struct nnc_trainer* trainer, const struct nnc_any_batch* batch);
int nnc_trainer_queue_step_on_device_any(struct nnc_trainer* trainer,
                                         const struct nnc_any_batch* batch, void* stream);
int nnc_trainer_infer_any(struct nnc_trainer* trainer, size_t count, const size_t* sizes,
                          const void* const* inputs, void* const* outputs);

/* Writes the weights as a PyTorch state_dict. A file is replaced atomically, so a failure or a kill
   leaves the old one. */
int nnc_trainer_save(const struct nnc_trainer* trainer, const char* path);
/* A checkpoint adds the optimizer's state, so that training continues bit for bit. */
int nnc_trainer_save_checkpoint(const struct nnc_trainer* trainer, const char* path);
int nnc_trainer_restore_checkpoint(struct nnc_trainer* trainer, const char* path);
void nnc_trainer_destroy(struct nnc_trainer* trainer);

#ifdef __cplusplus
}
#endif

#endif

/* Usage: nnc-time-calls LIBRARY WEIGHTS COUNT

   Makes each call of <nnc/nnc.h> that does real work on a shared library compiled with
   `--name model`, with COUNT samples of one input, one output and one label. Prints a line for
   each: its name, wall and CPU seconds, and the process's peak memory in KiB while it ran. */
#include <nnc/nnc.h>

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define MEASURE(function, ...) (start(), finish(#function, function(__VA_ARGS__)))

static double wallAtStart;
static double cpuAtStart;

static void require(int holds, const char* complaint) {
  if (!holds) {
    fprintf(stderr, "nnc-time-calls: %s\n", complaint);
    exit(1);
  }
}

static double secondsOn(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static void forgetPeakMemory(void) {
  FILE* file = fopen("/proc/self/clear_refs", "w");
  require(file != NULL && fputs("5", file) >= 0 && fclose(file) == 0, "cannot reset the peak");
}

static long peakMemory(void) {
  FILE* file = fopen("/proc/self/status", "r");
  require(file != NULL, "cannot read the peak");
  long peak = 0;
  for (char line[256]; peak == 0 && fgets(line, sizeof line, file) != NULL;)
    if (strncmp(line, "VmHWM:", 6) == 0)
      peak = strtol(line + 6, NULL, 10);
  fclose(file);
  return peak;
}

static void start(void) {
  forgetPeakMemory();
  wallAtStart = secondsOn(CLOCK_MONOTONIC);
  cpuAtStart = secondsOn(CLOCK_PROCESS_CPUTIME_ID);
}

static void finish(const char* function, int status) {
  const double wall = secondsOn(CLOCK_MONOTONIC) - wallAtStart;
  const double cpu = secondsOn(CLOCK_PROCESS_CPUTIME_ID) - cpuAtStart;
  require(status == NNC_OK, nnc_last_error());
  printf("%s %g %g %ld\n", function, wall, cpu, peakMemory());
}

static float* zeros(size_t count) {
  float* values = calloc(count, sizeof(float));
  require(values != NULL, "out of memory");
  return values;
}

static void timeInference(const struct nnc_model* model, const char* path,
                          const struct nnc_pool* pool, const struct nnc_batch* samples,
                          float* output) {
  struct nnc_weights* weights = NULL;
  struct nnc_session* session = NULL;
  MEASURE(nnc_weights_load, model, path, &weights);
  MEASURE(nnc_session_create, model, nnc_weights_packed(weights), pool, &session);
  MEASURE(nnc_session_infer, session, samples->count, samples->inputs, &output);
  nnc_session_destroy(session);
  nnc_weights_destroy(weights);
}

static void timeTraining(const struct nnc_model* model, const char* path,
                         const struct nnc_pool* pool, const struct nnc_batch* samples,
                         float* output) {
  const struct nnc_optimizer adam = nnc_optimizer_defaults(NNC_ADAM);
  const struct nnc_batch batch = {model->training->batch, samples->inputs, samples->labels};
  require(batch.count <= samples->count, "COUNT is less than a batch");
  struct nnc_trainer* trainer = NULL;
  MEASURE(nnc_trainer_create, model, &adam, 0, pool, &trainer);
  MEASURE(nnc_trainer_measure, trainer, samples);
  MEASURE(nnc_trainer_load, trainer, path, NULL, 0);
  MEASURE(nnc_trainer_compute_gradients, trainer, &batch, NULL);
  MEASURE(nnc_trainer_apply_gradients, trainer);
  MEASURE(nnc_trainer_step, trainer, &batch, NULL);
  MEASURE(nnc_trainer_infer, trainer, samples->count, samples->inputs, &output);
  MEASURE(nnc_trainer_save, trainer, "out.safetensors");
  MEASURE(nnc_trainer_save_checkpoint, trainer, "out.checkpoint");
  MEASURE(nnc_trainer_restore_checkpoint, trainer, "out.checkpoint");
  nnc_trainer_destroy(trainer);
}

int main(int argc, char** argv) {
  require(argc == 4, "usage: nnc-time-calls LIBRARY WEIGHTS COUNT");
  void* library = dlopen(argv[1], RTLD_NOW);
  require(library != NULL, dlerror());
  const struct nnc_model* model = dlsym(library, "model_model");
  require(model != NULL, dlerror());

  const size_t count = strtoul(argv[3], NULL, 10);
  float* input = zeros(count * model->inputs[0].size);
  float* output = zeros(count * model->outputs[0].size);
  float* labels = zeros(count * model->outputs[0].size);
  const struct nnc_batch samples = {count, (const float*[]){input}, (const void*[]){labels}};

  struct nnc_pool* pool = NULL;
  MEASURE(nnc_pool_create, 0, &pool);
  timeInference(model, argv[2], pool, &samples, output);
  if (model->training != NULL)
    timeTraining(model, argv[2], pool, &samples, output);
  nnc_pool_destroy(pool);
  free(input);
  free(output);
  free(labels);
  return 0;
}

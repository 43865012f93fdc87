/* Makes one call of generated code for nnc-check, on whatever target this is compiled for.

   Usage: PROGRAM FUNCTION COUNT THREADS SIZE... INPUT -o OUTPUT
   Each SIZE is an argument's bytes, or "null". INPUT holds the arguments one after another. OUTPUT
   gets them as the call leaves them, and then a byte with its status. */
#include <nnc/abi.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

extern const struct nnc_model served_model;

enum { kFirstSize = 4, kWordsAfterSizes = 3, kMostArguments = 1024 };

static void require(int condition, const char* what) {
  if (!condition) {
    fprintf(stderr, "cannot %s\n", what);
    exit(1);
  }
}

static const struct nnc_function* functionNamed(const char* name) {
  const struct nnc_training* training = served_model.training;
  if (strcmp(name, "pack") == 0)
    return &served_model.pack;
  if (strcmp(name, "infer") == 0)
    return &served_model.infer;
  if (strcmp(name, "gradients") == 0)
    return &training->gradients;
  if (strcmp(name, "gradient_norm") == 0)
    return &training->gradient_norm;
  if (strcmp(name, "probe") == 0)
    return &training->probe;
  return strcmp(name, "sgd") == 0 ? &training->sgd : &training->adam;
}

static void runBackwards(void* context, size_t tasks, nnc_task_fn run, void* argument) {
  const struct nnc_pool* pool = context;
  while (tasks-- > 0)
    run(argument, tasks, (int)(tasks % (size_t)pool->threads));
}

static int call(const struct nnc_function* function, void* const* arguments, size_t count,
                int threads) {
  struct nnc_pool pool = {threads, &pool, runBackwards};
  const size_t bytes =
      function->workspace_bytes + (size_t)(threads > 0 ? threads : 1) * function->scratch_bytes;
  void* workspace = malloc(bytes);
  require(workspace != NULL, "allocate the workspace");
  memset(workspace, 0xff, bytes);
  const int status = function->call(arguments, count, workspace, bytes, threads > 0 ? &pool : NULL);
  free(workspace);
  return status;
}

static size_t number(const char* word) {
  return strtoul(word, NULL, 10);
}

int main(int argc, char** argv) {
  const int count = argc - kFirstSize - kWordsAfterSizes;
  require(count >= 0 && count <= kMostArguments, "take these arguments");
  char** sizes = argv + kFirstSize;
  FILE* input = fopen(argv[argc - 3], "rb");
  FILE* output = fopen(argv[argc - 1], "wb");
  require(input != NULL && output != NULL, "open the files");

  void* arguments[kMostArguments] = {0};
  for (int i = 0; i < count; ++i) {
    if (strcmp(sizes[i], "null") == 0)
      continue;
    const size_t size = number(sizes[i]);
    arguments[i] = malloc(size + 1);
    require(arguments[i] != NULL && fread(arguments[i], 1, size, input) == size,
            "read an argument");
  }
  const int status = call(functionNamed(argv[1]), arguments, number(argv[2]), (int)number(argv[3]));
  for (int i = 0; i < count; ++i) {
    if (arguments[i] != NULL)
      fwrite(arguments[i], 1, number(sizes[i]), output);
    free(arguments[i]);
  }
  fputc(status, output);
  fclose(input);
  return fclose(output);
}

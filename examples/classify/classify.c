/* Classifies Fashion-MNIST images with a compiled LeNet-5. It needs no library but libc.
   Train first, with the command in lenet5.net.

     nnc ../lenet5.net --weights ../lenet5.safetensors -o lenet5.o
     cc -I. classify.c lenet5.o -o classify
     data=/usr/share/datasets/fashion-mnist
     ./classify <(zcat $data/t10k-images*) <(zcat $data/t10k-labels*) */
#include "lenet5.h"

#include <stdio.h>
#include <stdlib.h>

enum { IMAGE_AXES = 3, LABEL_AXES = 1, SHOWN = 5 };

static const char* const classNames[LENET5_OUTPUT_SIZE] = {
    "T-shirt", "trouser", "pullover", "dress", "coat",
    "sandal",  "shirt",   "sneaker",  "bag",   "ankle boot"};

static void require(int holds, const char* subject, const char* complaint) {
  if (!holds) {
    fprintf(stderr, "classify: %s %s\n", subject, complaint);
    exit(1);
  }
}

static size_t readBigEndian(FILE* file, const char* path) {
  unsigned char bytes[4];
  require(fread(bytes, sizeof bytes, 1, file) == 1, path, "is cut off");
  return (size_t)bytes[0] << 24 | (size_t)bytes[1] << 16 | (size_t)bytes[2] << 8 | bytes[3];
}

/* Opens an IDX file of bytes at its first sample. */
static FILE* openIdx(const char* path, size_t axes, size_t sampleSize, size_t* count) {
  FILE* file = fopen(path, "rb");
  require(file != NULL, path, "cannot be read");
  require(readBigEndian(file, path) == 0x800 + axes, path, "is not the unpacked IDX file expected");
  *count = readBigEndian(file, path);
  size_t size = 1;
  for (size_t axis = 1; axis < axes; ++axis)
    size *= readBigEndian(file, path);
  require(size == sampleSize, path, "has samples of the wrong size");
  return file;
}

static int classify(const unsigned char* pixels) {
  static float workspace[LENET5_WORKSPACE_BYTES / sizeof(float) + 1];
  float image[LENET5_IMAGE_SIZE];
  float scores[LENET5_OUTPUT_SIZE];
  for (int i = 0; i < LENET5_IMAGE_SIZE; ++i)
    image[i] = (float)pixels[i] / 255;

  int status = lenet5_infer(lenet5_weights, 1, image, scores, workspace, sizeof workspace, NULL);
  require(status == NNC_OK, "lenet5_infer", "failed; was the object compiled for this CPU?");

  int best = 0;
  for (int i = 1; i < LENET5_OUTPUT_SIZE; ++i)
    if (scores[i] > scores[best])
      best = i;
  return best;
}

int main(int argc, char** argv) {
  if (argc != 3) {
    fprintf(stderr, "usage: classify IMAGES LABELS\n");
    return 2;
  }
  size_t count = 0;
  size_t labelCount = 0;
  FILE* images = openIdx(argv[1], IMAGE_AXES, LENET5_IMAGE_SIZE, &count);
  FILE* labels = openIdx(argv[2], LABEL_AXES, 1, &labelCount);
  require(count > 0 && labelCount == count, argv[2], "does not have one label for each image");

  size_t correct = 0;
  for (size_t i = 0; i < count; ++i) {
    unsigned char pixels[LENET5_IMAGE_SIZE];
    require(fread(pixels, sizeof pixels, 1, images) == 1, argv[1], "is cut off");
    int label = fgetc(labels);
    require(label >= 0 && label < LENET5_OUTPUT_SIZE, argv[2], "has a missing or invalid label");

    int answer = classify(pixels);
    correct += answer == label;
    if (i < SHOWN)
      printf("image %zu: %s (labelled %s)\n", i, classNames[answer], classNames[label]);
  }
  printf("%zu of %zu correct: %.2f%%\n", correct, count, 100.0 * (double)correct / (double)count);
  fclose(images);
  fclose(labels);
  return 0;
}

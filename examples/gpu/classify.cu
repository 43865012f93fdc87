// Runs LeNet-5 on data that never leaves the GPU, in the application's own stream: a kernel of ours
// draws the images, the model scores them, and another kernel of ours picks the classes.
//
//   nnc ../lenet5.net --weights ../lenet5.safetensors --device cuda --batch 28 -o lenet5.o
//   nvcc classify.cu lenet5.o -I. -lnnc_runtime -o classify
#include "lenet5.h"

#include <nnc/nnc.hpp>

#include <cstdio>

constexpr int kSide = 28;
constexpr int kImages = kSide;

// Image n is a bright bar, n + 1 pixels wide.
__global__ void draw(float* images) {
  const int fromMiddle = abs(2 * static_cast<int>(threadIdx.x % kSide) + 1 - kSide);
  images[blockIdx.x * LENET5_IMAGE_SIZE + threadIdx.x] = fromMiddle <= blockIdx.x + 1 ? 1 : 0;
}

__global__ void pick(const float* scores, int* classes) {
  const float* own = scores + threadIdx.x * LENET5_OUTPUT_SIZE;
  int best = 0;
  for (int i = 1; i < LENET5_OUTPUT_SIZE; ++i)
    best = own[i] > own[best] ? i : best;
  classes[threadIdx.x] = best;
}

static void check(cudaError_t status) {
  if (status != cudaSuccess)
    throw std::runtime_error(cudaGetErrorString(status));
}

int main() try {
  nnc::Session session(lenet5_model);
  cudaStream_t stream;
  float* images;
  float* scores;
  int* classes;
  check(cudaStreamCreate(&stream));
  check(cudaMalloc(&images, kImages * LENET5_IMAGE_SIZE * sizeof(float)));
  check(cudaMalloc(&scores, kImages * LENET5_OUTPUT_SIZE * sizeof(float)));
  check(cudaMalloc(&classes, kImages * sizeof(int)));

  // None of these three waits for the GPU.
  draw<<<kImages, LENET5_IMAGE_SIZE, 0, stream>>>(images);
  session.inferOnDevice(kImages, &images, &scores, stream);
  pick<<<1, kImages, 0, stream>>>(scores, classes);

  int results[kImages];
  check(cudaMemcpyAsync(results, classes, sizeof results, cudaMemcpyDeviceToHost, stream));
  check(cudaStreamSynchronize(stream));
  for (int i = 0; i < kImages; ++i)
    std::printf("width %d: class %d\n", i + 1, results[i]);
} catch (const std::exception& error) {
  std::fprintf(stderr, "classify: %s\n", error.what());
  return 1;
}

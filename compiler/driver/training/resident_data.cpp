#include "driver/training/resident_data.h"

#include "compile/compilation.h"
#include "data/loader.h"
#include "graph/build.h"
#include "runtime/tensors.h"
#include "support/error.h"

#include <nnc/nnc.hpp>

#include <algorithm>
#include <numeric>

namespace nnc {
namespace {

namespace gpu = runtime::gpu;

/// Enough for the launch of one gather to cost nothing beside the steps that it serves.
constexpr size_t kWindowBytes = size_t{8} << 20;
constexpr size_t kMostBatchesInWindow = 64;

/// Of each input and label.
std::vector<size_t> sampleBytesOf(const data::Dataset& data) {
  std::vector<size_t> bytes;
  for (const nnc_tensor& input : data.inputs())
    bytes.push_back(runtime::sampleBytes(input));
  for (const nnc_label& label : data.labels())
    bytes.push_back(runtime::sampleBytes(label.tensor));
  return bytes;
}

size_t wholeSampleBytes(const data::Dataset& data) {
  const std::vector<size_t> bytes = sampleBytesOf(data);
  return std::reduce(bytes.begin(), bytes.end());
}

size_t samplesInWindow(const data::Dataset& data, size_t batch) {
  const size_t batches = kWindowBytes / (batch * wholeSampleBytes(data));
  return std::min(data.size(), batch * std::clamp<size_t>(batches, 1, kMostBatchesInWindow));
}

/// Takes the numbers of samples and then each whole tensor. It moves integers, so no bit changes.
JitModel compileGather(const data::Dataset& data, size_t samples, int device) {
  Graph graph("batches");
  const Value chosen = input(graph, "samples", {kBatch, 1}, DType::I32);
  for (const size_t size : sampleBytesOf(data)) {
    const auto bytes = static_cast<int64_t>(size);
    const DType word = bytes % bytesOf(DType::I32) == 0 ? DType::I32 : DType::U8;
    const std::string number = std::to_string(graph.results.size());
    const Shape shape = {static_cast<int64_t>(data.size()), bytes / bytesOf(word)};
    graph.results.push_back(
        {.name = "window" + number,
         .value = gather(input(graph, "all" + number, shape, word), chosen, 0)});
  }
  return compileToJit(graph,
                      {.batch = static_cast<int64_t>(samples), .gpu = Gpu(), .device = device});
}

} // namespace

std::unique_ptr<ResidentData> ResidentData::ifItFits(const data::Dataset& data,
                                                     const nnc_model& model, size_t batch) {
  size_t free = 0;
  size_t total = 0;
  gpu::Device(model.device).call(&gpu::Driver::getMemoryInfo, &free, &total);
  if ((data.size() + samplesInWindow(data, batch)) * wholeSampleBytes(data) > free / 2)
    return nullptr;
  try {
    return std::make_unique<ResidentData>(data, model, batch);
  } catch (const UserError&) {
    return nullptr; // A tensor has more elements than a kernel can index.
  } catch (const Error& error) {
    if (error.code() != NNC_ERROR_DEVICE)
      throw;
    return nullptr; // The free memory is in pieces, or another process has just taken it.
  }
}

ResidentData::ResidentData(const data::Dataset& data, const nnc_model& model, size_t batch)
    : inputCount_(data.inputs().size()), windowSamples_(samplesInWindow(data, batch)),
      gather_(compileGather(data, windowSamples_, model.device)), caller_(*gather_.descriptor()) {
  const gpu::Device& device = caller_.module().device();
  for (const size_t bytes : sampleBytesOf(data))
    tensors_.push_back(
        {bytes, device.allocate(data.size() * bytes), device.allocate(windowSamples_ * bytes)});
  upload(data, model.size_count);
  // The first gather allocates what it needs, which must not fail once training depends on it.
  start(std::vector<size_t>(windowSamples_), windowSamples_);
  fillWindow();
  device.call(&gpu::Driver::waitForStream, stream());
}

void ResidentData::upload(const data::Dataset& data, size_t sizeCount) {
  data::Loader loader(data, windowSamples_);
  for (size_t first = 0; const data::Batch* part = loader.next(); first += part->count()) {
    sizes_.assign(part->view().sizes, part->view().sizes + sizeCount);
    for (size_t i = 0; const auto& [bytes, all, window] : tensors_)
      caller_.module().device().copyNow(gpu::advanced(all.get(), first * bytes),
                                        part->tensors()[i++], part->count() * bytes);
  }
}

void ResidentData::start(std::span<const size_t> samples, size_t batchSize) {
  order_.assign(samples.begin(), samples.end());
  batchSize_ = batchSize;
  taken_ = windowStart_ = windowEnd_ = 0;
}

void ResidentData::fillWindow() {
  windowStart_ = taken_;
  windowEnd_ = std::min(order_.size(), taken_ + windowSamples_ / batchSize_ * batchSize_);
  std::vector<runtime::Argument> arguments = {/*weights=*/nullptr, &order_[windowStart_]};
  for (const auto member : {&Tensor::all, &Tensor::window})
    for (const Tensor& tensor : tensors_)
      arguments.push_back(runtime::Argument::onDevice((tensor.*member).get()));
  caller_.queue(gather_.descriptor()->infer, arguments, windowEnd_ - windowStart_, stream());
}

nnc_any_batch ResidentData::next() {
  if (taken_ == windowEnd_)
    fillWindow();
  batch_.clear();
  for (const auto& [bytes, all, window] : tensors_)
    batch_.push_back(gpu::advanced(window.get(), (taken_ - windowStart_) * bytes));
  taken_ += batchSize_;
  return {batchSize_, sizes_.data(), batch_.data(), batch_.data() + inputCount_};
}

} // namespace nnc

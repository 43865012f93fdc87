#include "runtime/gpu/caller.h"

#include "runtime/executor.h"

#include <algorithm>
#include <utility>

namespace nnc::runtime::gpu {

Caller::Caller(const nnc_model& model)
    : model_(model), module_(model), stream_(module_.device().createStream()),
      lastStream_(stream_.get()), fault_(module_.device().allocatePinned(sizeof(int32_t))) {}

std::vector<Caller::Usage>& Caller::usageOf(const nnc_function& function) {
  std::vector<Usage>& usage = usage_[&function];
  if (!usage.empty())
    return usage;
  const nnc_gpu_program& program = *function.gpu;
  usage.resize(program.argument_count);
  for (const nnc_gpu_launch& launch : std::span(program.launches, program.launch_count)) {
    for (const nnc_gpu_buffer& buffer : std::span(launch.buffers, launch.buffer_count)) {
      if (buffer.base < 0 || std::cmp_equal(buffer.base, usage.size()))
        continue;
      const auto number = static_cast<size_t>(buffer.base);
      Usage& used = usage[number];
      used.bytes = std::max(used.bytes, buffer.offset + buffer.bytes);
      used.isWritten |= buffer.is_written != 0;
      // A tensor that is written is a result. Anything else may be updated, or in part.
      used.isRead = program.arguments[number].element_bytes == 0 || !used.isWritten;
    }
  }
  return usage;
}

void* Caller::stagingOf(Usage& usage) {
  if (!usage.staging)
    usage.staging = module_.device().allocate(usage.bytes);
  return usage.staging.get();
}

void Caller::reserve(const nnc_function& function) {
  module_.reserve(function);
  std::vector<Usage>& usage = usageOf(function);
  for (size_t i = 0; i < usage.size(); ++i)
    if (function.gpu->arguments[i].element_bytes != 0 && usage[i].bytes != 0)
      stagingOf(usage[i]);
}

Handle Caller::switchTo(Handle stream) {
  // All streams share the workspace.
  if (std::exchange(lastStream_, stream) != stream)
    module_.device().call(&Driver::waitForContext);
  return stream;
}

Run Caller::runOf(const nnc_function& function, std::span<const Argument> arguments,
                  size_t samples) const {
  const nnc_gpu_program& program = *function.gpu;
  const void* sizes = program.size_count > 0 ? arguments[program.argument_count].pointer : nullptr;
  return {model_, program, samples, static_cast<const size_t*>(sizes)};
}

Caller::Part Caller::partOf(const Run& run, size_t number, const Argument& argument,
                            const Usage& usage, size_t first) {
  const nnc_gpu_argument& row = run.program.arguments[number];
  const size_t bytes = row.element_bytes != 0 ? run.bytesOf(number) : usage.bytes;
  return {advanced(argument.pointer, row.has_samples != 0 ? bytes / run.samples * first : 0),
          bytes};
}

Call Caller::prepare(const nnc_function& function, std::span<const Argument> arguments,
                     size_t first, size_t samples, Handle stream) {
  const Device& device = module_.device();
  std::vector<Usage>& usage = usageOf(function);
  const Run run = runOf(function, arguments, samples);
  Call call{&function, std::vector<void*>(usage.size()), run.sizesForKernels()};
  for (size_t i = 0; i < usage.size(); ++i) {
    if (usage[i].bytes == 0)
      continue;
    if (Mirror* mirror = arguments[i].mirror) {
      call.arguments[i] = mirror->onDevice(device, usage[i].isWritten);
      continue;
    }
    const auto [given, bytes] = partOf(run, i, arguments[i], usage[i], first);
    const bool isUsable =
        arguments[i].isOnDevice && reinterpret_cast<uintptr_t>(given) % kArgumentAlignment == 0;
    call.arguments[i] = isUsable ? given : stagingOf(usage[i]);
    if (!isUsable && usage[i].isRead)
      device.call(&Driver::copy, call.arguments[i], given, bytes, stream);
  }
  if (function.gpu->checks_indices != 0)
    call.arguments.push_back(fault_.get());
  return call;
}

void Caller::queueChunk(const nnc_function& function, std::span<const Argument> arguments,
                        size_t first, size_t count) {
  const std::vector<Usage>& usage = usageOf(function);
  const size_t samples = std::min(function.gpu->batch, count - first);
  const std::vector<Call> calls{prepare(function, arguments, first, samples, lastStream_)};
  module_.run(calls, lastStream_);
  const Run run = runOf(function, arguments, samples);
  for (size_t i = 0; i < usage.size(); ++i) {
    if (!usage[i].isWritten || calls[0].arguments[i] != usage[i].staging.get())
      continue;
    const auto [start, bytes] = partOf(run, i, arguments[i], usage[i], first);
    module_.device().call(&Driver::copy, start, usage[i].staging.get(), bytes, lastStream_);
  }
}

void Caller::queue(const nnc_function& function, std::span<const Argument> arguments, size_t count,
                   Handle stream) {
  switchTo(stream);
  for (size_t first = 0; first < count; first += function.gpu->batch)
    queueChunk(function, arguments, first, count);
}

void Caller::call(const nnc_function& function, std::span<const Argument> arguments, size_t count) {
  Handle stream = ownStream();
  for (size_t first = 0; first < count; first += function.gpu->batch) {
    queueChunk(function, arguments, first, count);
    if (function.gpu->checks_indices == 0)
      continue;
    module_.device().call(&Driver::waitForStream, stream); // The next chunk overwrites the fault.
    checkResult(*static_cast<const int32_t*>(fault_.get()) != 0 ? NNC_ERROR_INDEX : NNC_OK);
  }
  module_.device().call(&Driver::waitForStream, stream);
}

} // namespace nnc::runtime::gpu

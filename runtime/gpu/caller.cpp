#include "runtime/gpu/caller.h"

#include <algorithm>
#include <utility>

namespace nnc::runtime::gpu {

Caller::Caller(const nnc_model& model)
    : module_(model), stream_(module_.device().createStream()), lastStream_(stream_.get()) {}

std::vector<Caller::Usage>& Caller::usageOf(const nnc_function& function) {
  std::vector<Usage>& usage = usage_[&function];
  if (!usage.empty())
    return usage;
  const nnc_gpu_program& program = *function.gpu;
  for (const nnc_gpu_launch& launch : std::span(program.launches, program.launch_count)) {
    for (const nnc_gpu_buffer& buffer : std::span(launch.buffers, launch.buffer_count)) {
      if (buffer.base < 0)
        continue;
      const auto number = static_cast<size_t>(buffer.base);
      usage.resize(std::max(usage.size(), number + 1));
      Usage& used = usage[number];
      used.bytes = std::max(used.bytes, buffer.offset + buffer.bytes);
      used.sampleBytes = number >= program.first_samples ? used.bytes / program.batch : 0;
      used.isWritten |= buffer.is_written != 0;
      // The samples that are written are results. Anything else may be updated, or in part.
      used.isRead = used.sampleBytes == 0 || !used.isWritten;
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
  for (Usage& usage : usageOf(function))
    if (usage.sampleBytes != 0)
      stagingOf(usage);
}

Handle Caller::switchTo(Handle stream) {
  // All streams share the workspace.
  if (std::exchange(lastStream_, stream) != stream)
    module_.device().call(&Driver::waitForContext);
  return stream;
}

Call Caller::prepare(const nnc_function& function, std::span<const Argument> arguments,
                     size_t first, size_t samples, Handle stream) {
  const Device& device = module_.device();
  std::vector<Usage>& usage = usageOf(function);
  Call call{&function, samples, std::vector<void*>(usage.size())};
  for (size_t i = 0; i < usage.size(); ++i) {
    if (usage[i].bytes == 0)
      continue;
    if (Mirror* mirror = arguments[i].mirror) {
      call.arguments[i] = mirror->onDevice(device, usage[i].isWritten);
      continue;
    }
    void* given = advanced(arguments[i].pointer, first * usage[i].sampleBytes);
    const bool isUsable =
        arguments[i].isOnDevice && reinterpret_cast<uintptr_t>(given) % kArgumentAlignment == 0;
    call.arguments[i] = isUsable ? given : stagingOf(usage[i]);
    if (!isUsable && usage[i].isRead)
      device.call(&Driver::copy, call.arguments[i], given, usage[i].bytesFor(samples), stream);
  }
  return call;
}

void Caller::queue(const nnc_function& function, std::span<const Argument> arguments, size_t count,
                   Handle stream) {
  switchTo(stream);
  const std::vector<Usage>& usage = usageOf(function);
  for (size_t first = 0; first < count; first += function.gpu->batch) {
    const size_t samples = std::min(function.gpu->batch, count - first);
    const std::vector<Call> calls{prepare(function, arguments, first, samples, stream)};
    module_.run(calls, stream);
    for (size_t i = 0; i < usage.size(); ++i)
      if (usage[i].isWritten && calls[0].arguments[i] == usage[i].staging.get())
        module_.device().call(&Driver::copy,
                              advanced(arguments[i].pointer, first * usage[i].sampleBytes),
                              usage[i].staging.get(), usage[i].bytesFor(samples), stream);
  }
}

void Caller::call(const nnc_function& function, std::span<const Argument> arguments, size_t count) {
  queue(function, arguments, count, stream_.get());
  module_.device().call(&Driver::waitForStream, stream_.get());
}

} // namespace nnc::runtime::gpu

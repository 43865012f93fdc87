#include "runtime/gpu/module.h"

#include "runtime/tensors.h"

namespace nnc::runtime::gpu {
namespace {

constexpr int kMaxDynamicSharedBytes = 8;
/// A graph holds its addresses, so a caller with ever new ones would collect graphs without end.
constexpr size_t kMostGraphs = 256;

} // namespace

size_t Run::bytesOf(size_t argument) const {
  const nnc_gpu_argument& row = program.arguments[argument];
  return shapeOf(model, row.tensor, samples, sizes).size * static_cast<size_t>(row.element_bytes);
}

std::vector<int32_t> Run::sizesForKernels() const {
  std::vector<int32_t> values{static_cast<int32_t>(samples)};
  for (const size_t size : std::span(sizes, program.size_count))
    values.push_back(static_cast<int32_t>(size));
  return values;
}

Module::Module(const nnc_model& model)
    : device_(model.device),
      module_(device_.create(&Driver::loadModule, &Driver::unloadModule, model.gpu->ptx)) {}

const Module::Memory& Module::memoryOf(const nnc_function& function) {
  if (const auto known = memory_.find(&function); known != memory_.end())
    return known->second;
  const nnc_gpu_program& program = *function.gpu;
  Memory memory{device_.allocate(function.workspace_bytes),
                device_.allocate(program.constants_bytes)};
  device_.copyNow(memory.constants.get(), program.constants, program.constants_bytes);
  return memory_[&function] = std::move(memory);
}

std::vector<Launch> Module::launchesOf(const Call& call) {
  const Memory& memory = memoryOf(*call.function);
  const auto addressOf = [&](int32_t base) {
    if (base >= 0)
      return call.arguments[base];
    return (base == NNC_GPU_WORKSPACE ? memory.workspace : memory.constants).get();
  };
  const nnc_gpu_program& program = *call.function->gpu;
  std::vector<Launch> launches;
  for (const nnc_gpu_launch& row : std::span(program.launches, program.launch_count)) {
    Launch& launch = launches.emplace_back(Launch{&row, {}, call.sizes});
    device_.call(&Driver::getKernel, &launch.kernel, module_.get(), row.kernel);
    device_.call(&Driver::setKernelAttribute, launch.kernel, kMaxDynamicSharedBytes,
                 static_cast<int>(row.shared_bytes));
    for (const nnc_gpu_buffer& buffer : std::span(row.buffers, row.buffer_count))
      launch.buffers.push_back(advanced(addressOf(buffer.base), buffer.offset));
  }
  return launches;
}

void Module::run(const std::vector<Call>& calls, Handle stream) {
  auto graph = graphs_.find(calls);
  if (graph == graphs_.end()) {
    if (graphs_.size() == kMostGraphs)
      graphs_.clear();
    std::vector<Launch> launches;
    for (const Call& call : calls)
      for (Launch& launch : launchesOf(call))
        launches.push_back(std::move(launch));
    graph = graphs_.emplace(calls, instantiateGraph(device_, launches)).first;
  }
  device_.call(&Driver::launchGraph, graph->second.get(), stream);
}

} // namespace nnc::runtime::gpu

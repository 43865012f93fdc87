#include "runtime/gpu/launch_graph.h"

namespace nnc::runtime::gpu {
namespace {

/// Whether one of the launches writes memory that the other touches.
bool conflict(const Launch& first, const Launch& second) {
  const std::less<const void*> isBefore;
  for (size_t i = 0; i < first.buffers.size(); ++i) {
    for (size_t j = 0; j < second.buffers.size(); ++j) {
      const nnc_gpu_buffer& a = first.row->buffers[i];
      const nnc_gpu_buffer& b = second.row->buffers[j];
      if ((a.is_written != 0 || b.is_written != 0) &&
          isBefore(first.buffers[i], advanced(second.buffers[j], b.bytes)) &&
          isBefore(second.buffers[j], advanced(first.buffers[i], a.bytes)))
        return true;
    }
  }
  return false;
}

/// For each launch, the earlier ones that it waits for, without those that the others imply.
std::vector<std::vector<size_t>> findDependencies(std::span<const Launch> launches) {
  std::vector<std::vector<size_t>> dependencies(launches.size());
  for (size_t later = 0; later < launches.size(); ++later) {
    std::vector<bool> isImplied(later);
    for (size_t earlier = later; earlier-- > 0;) {
      if (!isImplied[earlier]) {
        if (!conflict(launches[earlier], launches[later]))
          continue;
        dependencies[later].push_back(earlier);
      }
      for (const size_t ancestor : dependencies[earlier])
        isImplied[ancestor] = true;
    }
  }
  return dependencies;
}

Handle addNode(const Device& device, Handle graph, Launch launch, std::span<const Handle> after) {
  std::vector<void*> arguments;
  arguments.reserve(launch.sizes.size() + launch.buffers.size());
  for (int32_t& size : launch.sizes)
    arguments.push_back(&size);
  for (void*& buffer : launch.buffers)
    arguments.push_back(static_cast<void*>(&buffer));
  const nnc_gpu_launch& row = *launch.row;
  const KernelNode parameters{
      launch.kernel, {row.blocks, 1, 1}, {row.threads, 1, 1}, row.shared_bytes, arguments.data()};
  Handle node = nullptr;
  device.call(&Driver::addKernelNode, &node, graph, after.data(), after.size(), &parameters);
  return node;
}

} // namespace

Owned instantiateGraph(const Device& device, std::span<const Launch> launches) {
  const Owned graph = device.create(&Driver::createGraph, &Driver::destroyGraph, 0U);
  std::vector<Handle> nodes;
  for (const std::vector<size_t>& dependencies : findDependencies(launches)) {
    std::vector<Handle> after;
    after.reserve(dependencies.size());
    for (const size_t earlier : dependencies)
      after.push_back(nodes[earlier]);
    nodes.push_back(addNode(device, graph.get(), launches[nodes.size()], after));
  }
  return device.create(&Driver::instantiateGraph, &Driver::destroyInstance, graph.get(), 0ULL);
}

} // namespace nnc::runtime::gpu

// The functions of libcuda.so.1 that nnc calls.
#include "context.h"
#include "parser.h"

#include <cstdlib>
#include <cstring>
#include <mutex>

namespace stand_in {
namespace {

uint64_t setting(const char* variable, uint64_t fallback) {
  const char* text = std::getenv(variable);
  return text ? std::strtoull(text, nullptr, 10) : fallback;
}

int capability() {
  return static_cast<int>(setting("NNC_STAND_IN_CAPABILITY", 80));
}

/// Its address is the handle of its primary context.
struct Device {
  int retained = 0;
  std::unique_ptr<Context> context;
};

std::mutex driverMutex;
/// Empty until cuInit. Never destroyed, since the caller's static destructors may still call.
std::span<Device> devices;
thread_local std::vector<Device*> contextStack;

template <typename Body>
Status call(const char* function, Body body) {
  const std::lock_guard lock(driverMutex);
  try {
    if (devices.empty())
      fail(Status::NotInitialized, "cuInit has not succeeded");
    body();
    return Status::Success;
  } catch (const Failure& failure) {
    if (*failure.what())
      fmt::print(stderr, "CUDA stand-in: {}: {}\n", function, failure.what());
    return failure.status;
  }
}

template <typename Body>
Status callInContext(const char* function, Body body) {
  return call(function, [&] {
    if (contextStack.empty() || !contextStack.back()->context)
      fail(Status::InvalidContext, "no context is current");
    Context& context = *contextStack.back()->context;
    if (context.work.fault() != Status::Success)
      throw Failure(context.work.fault());
    body(context);
  });
}

Device& deviceAt(int ordinal) {
  if (ordinal < 0 || ordinal >= std::ssize(devices))
    throw Failure(Status::InvalidDevice);
  return devices[ordinal];
}

/// CUDA_KERNEL_NODE_PARAMS_v1
struct LaunchParameters {
  void* function;
  unsigned grid[3];
  unsigned block[3];
  unsigned sharedBytes;
  void** arguments;
  void** extra;
};

Launch makeLaunch(Context& context, const LaunchParameters& parameters) {
  const auto& [function, grid, block, sharedBytes, arguments, extra] = parameters;
  if (grid[1] != 1 || grid[2] != 1 || block[1] != 1 || block[2] != 1 || extra)
    fail(Status::InvalidValue, "a launch must have one dimension, and no extra options");
  return {context.functions[function], grid[0], block[0], sharedBytes, arguments};
}

/// A copy that names pageable memory is done with that memory when it returns.
void enqueueCopy(Context& context, std::byte* to, const std::byte* from, size_t bytes,
                 const std::shared_ptr<Stream>& stream) {
  const auto resolve = [&context, bytes](const std::byte* address) {
    return context.memory.resolve(reinterpret_cast<uint64_t>(address), bytes);
  };
  const bool toPageable = !resolve(to);
  std::vector<std::byte> staged;
  if (!resolve(from))
    staged.assign(from, from + bytes);
  const Marker done = context.work.enqueue(stream, [=, staged = std::move(staged)] {
    std::memmove(toPageable ? to : resolve(to), staged.empty() ? resolve(from) : staged.data(),
                 bytes);
  });
  if (toPageable)
    context.work.waitFor(done);
}

const std::map<Status, const char*> kDescriptions{
    {Status::Success, "no error"},
    {Status::InvalidValue, "invalid argument"},
    {Status::OutOfMemory, "out of memory"},
    {Status::NotInitialized, "initialization error"},
    {Status::NoDevice, "no CUDA-capable device is detected"},
    {Status::InvalidDevice, "invalid device ordinal"},
    {Status::InvalidContext, "invalid device context"},
    {Status::InvalidPtx, "a PTX JIT compilation failed"},
    {Status::InvalidHandle, "invalid resource handle"},
    {Status::NotFound, "named symbol not found"},
    {Status::IllegalAddress, "an illegal memory access was encountered"},
    {Status::IllegalInstruction, "an illegal instruction was encountered"},
    {Status::MisalignedAddress, "misaligned address"},
};

} // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are the driver's.
#pragma GCC visibility push(default)
extern "C" {

Status cuInit(unsigned) {
  const std::lock_guard lock(driverMutex);
  const size_t count = setting("NNC_STAND_IN_DEVICES", 1);
  if (devices.empty() && count > 0)
    devices = {new Device[count], count};
  return devices.empty() ? Status::NoDevice : Status::Success;
}

Status cuDriverGetVersion(int* version) {
  *version = static_cast<int>(setting("NNC_STAND_IN_DRIVER", 12000));
  return Status::Success;
}

Status cuGetErrorString(Status status, const char** text) {
  *text = kDescriptions.contains(status) ? kDescriptions.at(status) : nullptr;
  return *text ? Status::Success : Status::InvalidValue;
}

Status cuDeviceGetCount(int* count) {
  return call(__func__, [&] { *count = static_cast<int>(devices.size()); });
}

Status cuDeviceGet(int* device, int ordinal) {
  return call(__func__, [&] {
    deviceAt(ordinal);
    *device = ordinal;
  });
}

Status cuDeviceGetName(char* name, int size, int device) {
  return call(__func__, [&] {
    deviceAt(device);
    std::snprintf(name, size, "Stand-in GPU");
  });
}

Status cuDeviceGetAttribute(int* value, int attribute, int device) {
  return call(__func__, [&] {
    constexpr int kMajor = 75, kMinor = 76;
    deviceAt(device);
    if (attribute != kMajor && attribute != kMinor)
      fail(Status::InvalidValue, "unknown attribute {}", attribute);
    *value = attribute == kMajor ? capability() / 10 : capability() % 10;
  });
}

Status cuDevicePrimaryCtxRetain(Device** context, int ordinal) {
  return call(__func__, [&] {
    Device& device = deviceAt(ordinal);
    if (device.retained++ == 0)
      device.context = std::make_unique<Context>(setting("NNC_STAND_IN_MEMORY", 4ULL << 30));
    *context = &device;
  });
}

Status cuDevicePrimaryCtxRelease_v2(int ordinal) {
  return call(__func__, [&] {
    Device& device = deviceAt(ordinal);
    if (device.retained == 0)
      fail(Status::InvalidContext, "the context is not retained");
    if (--device.retained == 0)
      device.context.reset();
  });
}

Status cuCtxPushCurrent_v2(Device* context) {
  return call(__func__, [&] {
    if (!context || !context->context)
      fail(Status::InvalidContext, "the context is not retained");
    contextStack.push_back(context);
  });
}

Status cuCtxPopCurrent_v2(Device** context) {
  return call(__func__, [&] {
    if (contextStack.empty())
      fail(Status::InvalidContext, "no context is current");
    if (context)
      *context = contextStack.back();
    contextStack.pop_back();
  });
}

Status cuCtxSynchronize() {
  return callInContext(__func__, [](Context& context) { context.work.waitForAll(); });
}

Status cuModuleLoadData(void** handle, const char* ptx) {
  return callInContext(__func__, [&](Context& context) {
    Module module;
    for (Kernel& parsed : parseModule(ptx, capability())) {
      const auto kernel = std::make_shared<Kernel>(std::move(parsed));
      if (!module.emplace(kernel->name, context.functions.add(kernel)).second)
        fail(Status::InvalidPtx, "two kernels are named {}", kernel->name);
    }
    *handle = context.modules.add(std::move(module));
  });
}

Status cuModuleUnload(void* module) {
  return callInContext(__func__, [&](Context& context) {
    for (const auto& [name, function] : context.modules.remove(module))
      context.functions.remove(function);
  });
}

Status cuModuleGetFunction(void** function, void* module, const char* name) {
  return callInContext(__func__, [&](Context& context) {
    if (!context.modules[module].contains(name))
      fail(Status::NotFound, "no kernel is named {}", name);
    *function = context.modules[module][name];
  });
}

Status cuFuncSetAttribute(void* function, int attribute, int value) {
  return callInContext(__func__, [&](Context& context) {
    constexpr int kMaxDynamicShared = 8, kLimitOnEveryGpu = 99 << 10;
    if (attribute != kMaxDynamicShared || value < 0 || value > kLimitOnEveryGpu)
      fail(Status::InvalidValue, "attribute {} cannot be set to {}", attribute, value);
    context.functions[function]->maxSharedBytes = value;
  });
}

Status cuMemAlloc_v2(uint64_t* address, size_t bytes) {
  return callInContext(
      __func__, [&](Context& context) { *address = context.memory.allocateOnDevice(bytes); });
}

Status cuMemFree_v2(uint64_t address) {
  return callInContext(__func__, [&](Context& context) {
    context.work.waitForAll();
    if (address)
      context.memory.freeOnDevice(address);
  });
}

Status cuMemGetInfo_v2(size_t* available, size_t* total) {
  return callInContext(__func__, [&](Context& context) {
    *available = context.memory.available();
    *total = context.memory.capacity();
  });
}

Status cuMemHostAlloc(void** pointer, size_t bytes, unsigned) {
  return callInContext(__func__, [&](Context& context) {
    *pointer = context.memory.resolve(context.memory.allocatePinned(bytes), bytes);
  });
}

Status cuMemFreeHost(void* pointer) {
  return callInContext(__func__, [&](Context& context) {
    context.work.waitForAll();
    if (pointer)
      context.memory.freePinned(reinterpret_cast<uint64_t>(pointer));
  });
}

Status cuMemcpyAsync(std::byte* to, const std::byte* from, size_t bytes, void* stream) {
  return callInContext(__func__, [&](Context& context) {
    if (bytes > 0)
      enqueueCopy(context, to, from, bytes, context.stream(stream));
  });
}

Status cuStreamCreate(void** stream, unsigned flags) {
  return callInContext(__func__, [&](Context& context) {
    constexpr unsigned kNonBlocking = 1;
    *stream = context.streams.add(context.work.create(!(flags & kNonBlocking)));
  });
}

Status cuStreamDestroy_v2(void* stream) {
  return callInContext(__func__, [&](Context& context) { context.streams.remove(stream); });
}

Status cuStreamSynchronize(void* stream) {
  return callInContext(__func__,
                       [&](Context& context) { context.work.waitFor(context.stream(stream)); });
}

Status cuStreamWaitEvent(void* stream, void* event, unsigned) {
  return callInContext(__func__, [&](Context& context) {
    context.work.enqueue(context.stream(stream), [&context, marker = context.events[event]] {
      context.work.waitFor(marker);
    });
  });
}

Status cuEventCreate(void** event, unsigned) {
  return callInContext(__func__, [&](Context& context) { *event = context.events.add({}); });
}

Status cuEventDestroy_v2(void* event) {
  return callInContext(__func__, [&](Context& context) { context.events.remove(event); });
}

Status cuEventRecord(void* event, void* stream) {
  return callInContext(__func__, [&](Context& context) {
    Marker& recorded = context.events[event];
    recorded = context.work.enqueue(context.stream(stream), [] {});
  });
}

Status cuEventSynchronize(void* event) {
  return callInContext(__func__,
                       [&](Context& context) { context.work.waitFor(context.events[event]); });
}

Status cuLaunchKernel(void* function, unsigned gridX, unsigned gridY, unsigned gridZ,
                      unsigned blockX, unsigned blockY, unsigned blockZ, unsigned sharedBytes,
                      void* stream, void** arguments, void** extra) {
  return callInContext(__func__, [&](Context& context) {
    const LaunchParameters parameters{
        function, {gridX, gridY, gridZ}, {blockX, blockY, blockZ}, sharedBytes, arguments, extra};
    context.work.enqueue(context.stream(stream),
                         [&context, launch = makeLaunch(context, parameters)] {
                           launch.run(context.memory, context.random);
                         });
  });
}

Status cuGraphCreate(void** graph, unsigned) {
  return callInContext(__func__, [&](Context& context) { *graph = context.graphs.add({}); });
}

Status cuGraphAddKernelNode(void** node, void* graph, void* const* dependencies, size_t count,
                            const LaunchParameters* parameters) {
  return callInContext(__func__, [&](Context& context) {
    std::vector<size_t> numbers;
    for (void* dependency : std::span(dependencies, count))
      numbers.push_back(context.nodes[dependency]);
    *node = context.nodes.add(context.graphs[graph].add(makeLaunch(context, *parameters), numbers));
  });
}

Status cuGraphInstantiateWithFlags(void** executable, void* graph, unsigned long long) {
  return callInContext(__func__, [&](Context& context) {
    *executable = context.executableGraphs.add(std::make_shared<Graph>(context.graphs[graph]));
  });
}

Status cuGraphLaunch(void* executable, void* stream) {
  return callInContext(__func__, [&](Context& context) {
    context.work.enqueue(context.stream(stream),
                         [&context, graph = context.executableGraphs[executable]] {
                           graph->run(context.memory, context.random);
                         });
  });
}

Status cuGraphDestroy(void* graph) {
  return callInContext(__func__, [&](Context& context) { context.graphs.remove(graph); });
}

Status cuGraphExecDestroy(void* executable) {
  return callInContext(__func__,
                       [&](Context& context) { context.executableGraphs.remove(executable); });
}

} // extern "C"
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming)

} // namespace stand_in

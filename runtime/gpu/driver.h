#pragma once

#include <cstddef>
#include <cstdint>

/// The part of NVIDIA's driver that nnc uses. It is loaded when first needed, so neither building
/// nor running on a CPU needs it.
namespace nnc::runtime::gpu {

/// A context, module, kernel, stream, event or graph.
using Handle = void*;

/// CUDA_KERNEL_NODE_PARAMS_v1.
struct KernelNode {
  Handle kernel;
  unsigned grid[3];
  unsigned block[3];
  unsigned sharedBytes;
  void** arguments;
  void** extra;
};

void* findInDriver(const char* name);
/// Throws nnc::Error unless `status` is 0.
void checkStatus(int status, const char* function);

template <typename... Arguments>
class DriverFunction {
public:
  explicit DriverFunction(const char* name)
      : name_(name), function_(reinterpret_cast<int (*)(Arguments...)>(findInDriver(name))) {}

  void operator()(Arguments... arguments) const { checkStatus(status(arguments...), name_); }
  int status(Arguments... arguments) const { return function_(arguments...); }

private:
  const char* name_;
  int (*function_)(Arguments...);
};

/// Addresses on the device are pointers here, as they are 64 bits wide and unified with the host's.
struct Driver {
  template <typename... Arguments>
  using Function = DriverFunction<Arguments...>;

  /// Throws nnc::Error if there is no driver, or one that is too old.
  static const Driver& get();

  Function<unsigned> init{"cuInit"};
  Function<int*> countDevices{"cuDeviceGetCount"};
  Function<int*, int> getDevice{"cuDeviceGet"};
  Function<char*, int, int> getName{"cuDeviceGetName"};
  Function<int*, int, int> getAttribute{"cuDeviceGetAttribute"};
  Function<Handle*, int> retainContext{"cuDevicePrimaryCtxRetain"};
  Function<Handle> pushContext{"cuCtxPushCurrent_v2"};
  Function<Handle*> popContext{"cuCtxPopCurrent_v2"};
  Function<> waitForContext{"cuCtxSynchronize"};

  Function<Handle*, const void*> loadModule{"cuModuleLoadData"};
  Function<Handle> unloadModule{"cuModuleUnload"};
  Function<Handle*, Handle, const char*> getKernel{"cuModuleGetFunction"};
  Function<Handle, int, int> setKernelAttribute{"cuFuncSetAttribute"};

  Function<void**, size_t> allocate{"cuMemAlloc_v2"};
  Function<void*> free{"cuMemFree_v2"};
  Function<size_t*, size_t*> getMemoryInfo{"cuMemGetInfo_v2"};
  Function<void**, size_t, unsigned> allocatePinned{"cuMemHostAlloc"};
  Function<void*> freePinned{"cuMemFreeHost"};
  Function<void*, const void*, size_t, Handle> copy{"cuMemcpyAsync"};

  Function<Handle*, unsigned> createStream{"cuStreamCreate"};
  Function<Handle> destroyStream{"cuStreamDestroy_v2"};
  Function<Handle> waitForStream{"cuStreamSynchronize"};
  Function<Handle, Handle, unsigned> holdStreamUntil{"cuStreamWaitEvent"};
  Function<Handle*, unsigned> createEvent{"cuEventCreate"};
  Function<Handle> destroyEvent{"cuEventDestroy_v2"};
  Function<Handle, Handle> recordEvent{"cuEventRecord"};
  Function<Handle> waitForEvent{"cuEventSynchronize"};

  Function<Handle*, unsigned> createGraph{"cuGraphCreate"};
  Function<Handle> destroyGraph{"cuGraphDestroy"};
  Function<Handle*, Handle, const Handle*, size_t, const KernelNode*> addKernelNode{
      "cuGraphAddKernelNode"};
  Function<Handle*, Handle, unsigned long long> instantiateGraph{"cuGraphInstantiateWithFlags"};
  Function<Handle> destroyInstance{"cuGraphExecDestroy"};
  Function<Handle, Handle> launchGraph{"cuGraphLaunch"};
};

} // namespace nnc::runtime::gpu

#pragma once

#include "failure.h"
#include "graph.h"
#include "streams.h"

namespace stand_in {

/// The objects of one kind that the caller may name. No handle is given out twice.
template <typename T>
class Handles {
public:
  void* add(T object) {
    // The token outlives the object, so that a stale handle is never mistaken for a new one.
    void* handle = &tokens_.emplace_back();
    objects_.emplace(handle, std::move(object));
    return handle;
  }

  T& operator[](void* handle) {
    const auto found = objects_.find(handle);
    if (found == objects_.end())
      fail(Status::InvalidHandle, "{} is not a live handle of this kind", handle);
    return found->second;
  }

  T remove(void* handle) {
    T object = std::move((*this)[handle]);
    objects_.erase(handle);
    return object;
  }

private:
  std::deque<char> tokens_;
  std::map<void*, T> objects_;
};

/// The handles of a module's functions, by name.
using Module = std::map<std::string, void*>;

/// All that lives on one device.
struct Context {
  // NOLINTNEXTLINE(bugprone-random-generator-seed): a failing order must come again.
  explicit Context(uint64_t memoryBytes) : memory(memoryBytes) {}

  Memory memory;
  Streams work;
  std::mt19937 random;
  Handles<std::shared_ptr<Stream>> streams;
  /// Where each was last recorded.
  Handles<Marker> events;
  Handles<Module> modules;
  Handles<std::shared_ptr<Kernel>> functions;
  Handles<Graph> graphs;
  Handles<size_t> nodes;
  Handles<std::shared_ptr<const Graph>> executableGraphs;

  const std::shared_ptr<Stream>& stream(void* handle) {
    constexpr uintptr_t kLegacyStream = 1;
    return reinterpret_cast<uintptr_t>(handle) <= kLegacyStream ? work.nullStream()
                                                                : streams[handle];
  }
};

} // namespace stand_in

#pragma once

#include "failure.h"

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <vector>

namespace stand_in {

struct Stream {
  /// Whether its work and the null stream's wait for each other.
  bool blocking = false;
  std::deque<std::function<void()>> queued;
  uint64_t started = 0;
};

/// All that had been put on a stream at some moment.
struct Marker {
  std::shared_ptr<Stream> stream;
  uint64_t count = 0;

  bool reached() const { return !stream || stream->started >= count; }
};

/// Holds work back until something waits for it, so that a missing wait shows.
class Streams {
public:
  std::shared_ptr<Stream> create(bool blocking);
  const std::shared_ptr<Stream>& nullStream() const { return null_; }

  /// Returns the marker just past the work.
  Marker enqueue(const std::shared_ptr<Stream>& stream, std::function<void()> work);
  void waitFor(const Marker& marker);
  void waitFor(const std::shared_ptr<Stream>& stream);
  void waitForAll();

  /// The error of the first work that failed. As on a GPU, nothing runs after it.
  Status fault() const { return fault_; }

private:
  std::shared_ptr<Stream> null_ = std::make_shared<Stream>();
  std::vector<std::shared_ptr<Stream>> streams_{null_};
  Status fault_ = Status::Success;
};

} // namespace stand_in

#include "streams.h"

#include <ranges>

namespace stand_in {
namespace {

Marker endOf(const std::shared_ptr<Stream>& stream) {
  return {stream, stream->started + stream->queued.size()};
}

} // namespace

std::shared_ptr<Stream> Streams::create(bool blocking) {
  return streams_.emplace_back(std::make_shared<Stream>(Stream{blocking}));
}

Marker Streams::enqueue(const std::shared_ptr<Stream>& stream, std::function<void()> work) {
  for (const std::shared_ptr<Stream>& other : streams_)
    if (!other->queued.empty() &&
        ((stream == null_ && other->blocking) || (other == null_ && stream->blocking)))
      stream->queued.emplace_back([this, marker = endOf(other)] { waitFor(marker); });
  stream->queued.push_back(std::move(work));
  return endOf(stream);
}

void Streams::waitFor(const Marker& marker) {
  while (!marker.reached()) {
    const std::function<void()> work = std::move(marker.stream->queued.front());
    marker.stream->queued.pop_front();
    ++marker.stream->started;
    try {
      work();
    } catch (const Failure& failure) {
      fault_ = failure.status;
      for (const std::shared_ptr<Stream>& stream : streams_)
        stream->queued.clear();
      throw;
    }
  }
}

void Streams::waitFor(const std::shared_ptr<Stream>& stream) {
  waitFor(enqueue(stream, [] {}));
}

void Streams::waitForAll() {
  // The newest first, to upset work that counts on an older stream without waiting for it.
  for (const std::shared_ptr<Stream>& stream : std::views::reverse(streams_))
    waitFor(endOf(stream));
}

} // namespace stand_in

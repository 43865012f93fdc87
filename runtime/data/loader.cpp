#include "data/loader.h"

#include <algorithm>
#include <numeric>

namespace nnc::data {
namespace {

std::vector<size_t> inOrder(size_t count) {
  std::vector<size_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

size_t sampleFloats(const Dataset& data) {
  size_t floats = 0;
  for (const nnc_tensor& input : data.inputs())
    floats += input.size;
  return std::max<size_t>(floats, 1);
}

} // namespace

Loader::Loader(const Dataset& data, std::vector<size_t> order, size_t batchSize,
               const Augmenter* augmenter, uint64_t epoch)
    : data_(data), order_(std::move(order)), batchSize_(batchSize), augmenter_(augmenter),
      epoch_(epoch), ring_(1) {
  // A small pass is read sooner than a thread starts.
  constexpr size_t kSmallPassFloats = size_t{1} << 14;
  if (order_.size() <= batchSize_ || order_.size() * sampleFloats(data) <= kSmallPassFloats)
    return;
  // Waking a thread takes longer than a step on a tiny batch, so small batches get many slots and
  // the reader wakes only when half of them are free.
  constexpr size_t kFloatsAhead = size_t{1} << 18;
  ring_.resize(std::clamp<size_t>(kFloatsAhead / sampleFloats(data) / batchSize_, 2, 1024));
  reader_ = std::thread(&Loader::readAhead, this);
}

Loader::Loader(const Dataset& data, size_t batchSize)
    : Loader(data, inOrder(data.size()), batchSize) {}

Loader::~Loader() {
  if (!reader_.joinable())
    return;
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  reader_.join();
}

const Batch* Loader::next() {
  if (taken_ * batchSize_ >= order_.size())
    return nullptr;
  if (!reader_.joinable())
    return &fill(taken_++);
  std::unique_lock lock(mutex_);
  released_ = taken_;
  if (isHalfEmpty())
    changed_.notify_all();
  changed_.wait(lock, [&] { return filled_ > taken_ || failure_; });
  if (filled_ == taken_)
    std::rethrow_exception(failure_);
  return &ring_[taken_++ % ring_.size()];
}

const Batch& Loader::fill(size_t batch) {
  const auto rest = std::span(order_).subspan(batch * batchSize_);
  const auto samples = rest.first(std::min(batchSize_, rest.size()));
  Batch& slot = ring_[batch % ring_.size()];
  data_.read(samples, slot);
  if (augmenter_ != nullptr)
    augmenter_->apply(epoch_, samples, slot);
  return slot;
}

void Loader::readAhead() {
  try {
    for (size_t batch = 0; batch * batchSize_ < order_.size() && waitForSlot(); ++batch) {
      fill(batch);
      const std::lock_guard lock(mutex_);
      ++filled_;
      changed_.notify_all();
    }
  } catch (...) {
    const std::lock_guard lock(mutex_);
    failure_ = std::current_exception();
    changed_.notify_all();
  }
}

/// False if the loader is being destroyed.
bool Loader::waitForSlot() {
  std::unique_lock lock(mutex_);
  if (filled_ - released_ == ring_.size())
    changed_.wait(lock, [&] { return isHalfEmpty() || stopping_; });
  return !stopping_;
}

} // namespace nnc::data

#include "runtime/mirror.h"

#include <algorithm>

namespace nnc::runtime {

const float* Mirror::read() const {
  if (newer_ == Newer::Device) {
    device_->copyNow(host_.data(), copy_.get(), bytes());
    newer_ = Newer::Neither;
  }
  return host_.floats();
}

float* Mirror::change() {
  read();
  newer_ = Newer::Host;
  return host_.floats();
}

void* Mirror::onDevice(const gpu::Device& device, bool willChange) {
  if (!copy_) {
    copy_ = device.allocate(bytes());
    device_ = device;
  }
  if (newer_ == Newer::Host) {
    device.copyNow(copy_.get(), host_.data(), bytes());
    newer_ = Newer::Neither;
  }
  if (willChange)
    newer_ = Newer::Device;
  return copy_.get();
}

void Mirror::readPart(size_t offset, std::span<float> part) const {
  if (newer_ == Newer::Device)
    device_->copyNow(part.data(), static_cast<float*>(copy_.get()) + offset, part.size_bytes());
  else
    std::copy_n(host_.floats() + offset, part.size(), part.data());
}

void Mirror::changePart(size_t offset, std::span<const float> part) {
  std::ranges::copy(part, host_.floats() + offset);
  if (newer_ != Newer::Host)
    device_->copyNow(static_cast<float*>(copy_.get()) + offset, part.data(), part.size_bytes());
}

} // namespace nnc::runtime

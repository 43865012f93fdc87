#pragma once

#include "runtime/buffer.h"
#include "runtime/gpu/device.h"

#include <optional>
#include <span>

namespace nnc::runtime {

/// A buffer that stays on a GPU between the calls that use it there. Each side's copy is brought up
/// to date only when it is asked for. Without a GPU it is just the buffer.
class Mirror {
public:
  Mirror() = default;
  explicit Mirror(Buffer host) : host_(std::move(host)) {}

  size_t bytes() const { return host_.bytes(); }
  const float* read() const;
  float* change();
  void* onDevice(const gpu::Device& device, bool willChange);

  // These move no more than the part, which starts `offset` floats in.
  void readPart(size_t offset, std::span<float> part) const;
  void changePart(size_t offset, std::span<const float> part);

private:
  enum class Newer { Host, Device, Neither };

  Buffer host_;
  std::optional<gpu::Device> device_;
  gpu::Owned copy_;
  mutable Newer newer_ = Newer::Host;
};

} // namespace nnc::runtime

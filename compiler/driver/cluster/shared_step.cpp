#include "driver/cluster/shared_step.h"

#include <algorithm>

namespace nnc {
namespace {

/// Turns each rank's mean gradients into those of the whole batch, a bucket at a time and from the
/// end, as the backward pass finishes with them. The buckets depend only on the block's size, so
/// ranks agree on them even if their CPUs have led to different kernels.
class GradientExchange {
public:
  GradientExchange(Transport& transport, std::span<float> gradients, double weight)
      : transport_(transport), unsent_(gradients), weight_(static_cast<float>(weight)),
        bucket_(std::clamp(gradients.size() / kBuckets + 1, kSmallestBucket, kLargestBucket)) {}
  GradientExchange(const GradientExchange&) = delete;
  GradientExchange& operator=(const GradientExchange&) = delete;

  /// Also when this rank has failed, since the others wait for its buckets.
  ~GradientExchange() {
    sendFrom(0);
    transport_.finishSums();
  }

  nnc_listener listener() {
    return {this, [](void* self, size_t first) {
              static_cast<GradientExchange*>(self)->sendFrom(first);
            }};
  }

private:
  static constexpr size_t kBuckets = 8;
  /// In floats. Below the first, latency outweighs overlap; the second bounds MPI's own buffers.
  static constexpr size_t kSmallestBucket = size_t{1} << 14;
  static constexpr size_t kLargestBucket = size_t{1} << 20;

  void sendFrom(size_t first) {
    while (!unsent_.empty()) {
      const size_t start = unsent_.size() - std::min(bucket_, unsent_.size());
      if (start < first)
        break;
      const std::span bucket = unsent_.subspan(start);
      for (float& gradient : bucket)
        gradient *= weight_;
      transport_.startSum(bucket);
      unsent_ = unsent_.first(start);
    }
    transport_.poll();
  }

  Transport& transport_;
  std::span<float> unsent_;
  float weight_;
  size_t bucket_;
};

} // namespace

double sharedStep(Cluster& cluster, runtime::Trainer& trainer, const nnc_any_batch& part,
                  const Share& share) {
  if (cluster.transport() == nullptr) {
    trainer.queueStep(part);
    return trainer.takeLossSum();
  }

  double lossSum = 0;
  cluster.together([&] {
    GradientExchange exchange(*cluster.transport(),
                              {trainer.gradients(), trainer.model().training->trainable_size},
                              share.fraction());
    const nnc_listener listener = exchange.listener();
    if (share.count == 0)
      trainer.zeroGradients();
    else
      lossSum =
          static_cast<double>(share.count) * trainer.computeGradients(part, share.first, &listener);
  });
  cluster.transport()->sum({&lossSum, 1});
  trainer.applyGradients();
  return lossSum;
}

} // namespace nnc

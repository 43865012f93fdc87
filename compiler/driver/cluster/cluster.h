#pragma once

#include "driver/cluster/transport.h"

#include <exception>
#include <functional>
#include <string>
#include <vector>

namespace nnc {

/// One rank's part of a batch of `total` samples. It may be empty.
struct Share {
  size_t first = 0;
  size_t count = 0;
  size_t total = 0;

  double fraction() const { return static_cast<double>(count) / static_cast<double>(total); }
  /// This part of each of the consecutive batches in `samples`.
  std::vector<size_t> pickFrom(std::span<const size_t> samples) const;
};

/// The processes that train together: those that an MPI launcher started, or else just this one.
///
/// Every exchange begins with a meeting. A rank that fails brings its failure to the next meeting,
/// wherever the others hold it, and there it is thrown on all of them; so none waits for ever.
class Cluster {
public:
  Cluster();

  /// The leader, rank 0, prints and saves.
  bool leads() const { return rank() == 0; }
  /// Null for a process that is alone.
  Transport* transport() const { return size() > 1 ? transport_.get() : nullptr; }
  /// This rank's part of the cores that the job may use on this machine, as nnc_pool_create takes
  /// it.
  int threadsPerRank() const;

  /// Splits as evenly as it can while no rank gets between 0 and `fewest` samples.
  Share shareOf(size_t total, size_t fewest = 1) const;
  /// Of any rank, for any total up to `batch`.
  size_t largestShare(size_t batch, size_t fewest) const;

  /// Runs all of a rank's work. Any rank's failure is thrown on the leader alone, to be reported
  /// once.
  void run(const std::function<void()>& work);
  /// Runs `work` and meets the others, so that its failure is thrown from here on all ranks.
  void together(const std::function<void()>& work);
  /// Waits for the others, and returns the greatest of their `signal`s.
  int meet(int signal = 0, const std::exception_ptr& failure = nullptr);

  void sum(std::span<double> values);
  void copyFromLeader(std::span<float> values);
  bool matchesLeader(const std::string& text);

private:
  int rank() const { return transport_ ? transport_->rank() : 0; }
  int size() const { return transport_ ? transport_->size() : 1; }
  std::string textOf(int from, std::string text);
  [[noreturn]] void spreadFailure(int culprit, const std::exception_ptr& failure);

  std::unique_ptr<Transport> transport_;
  /// Once all ranks know of a failure, they meet no more.
  bool hasFailed_ = false;
};

} // namespace nnc

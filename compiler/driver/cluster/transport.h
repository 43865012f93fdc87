#pragma once

#include <cstddef>
#include <memory>
#include <span>

namespace nnc {

/// What training needs from MPI. All ranks must make the same calls in the same order, `poll`
/// apart.
class Transport {
public:
  virtual ~Transport() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;
  virtual int ranksOnThisMachine() const = 0;
  /// The cores that any of those ranks may run on.
  virtual int coresOnThisMachine() const = 0;
  virtual int rankOnThisMachine() const = 0;

  virtual void broadcast(std::span<std::byte> bytes, int from) = 0;
  virtual void maximum(std::span<int> values) = 0;
  virtual void sum(std::span<double> values) = 0;

  /// Starts to replace the values with their sums over the ranks.
  virtual void startSum(std::span<float> values) = 0;
  /// Moves the started sums on, without waiting.
  virtual void poll() = 0;
  virtual void finishSums() = 0;
};

/// Joins the other processes that the launcher started. The executable defines this, so that
/// nothing else depends on MPI; without MPI it throws UserError.
std::unique_ptr<Transport> connectRanks();

} // namespace nnc

#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace nnc {

/// The mean of each element of a vector, over the samples in which it is finite.
class MeanMeter {
public:
  void add(std::span<const float> values);
  std::vector<float> means() const { return {means_.begin(), means_.end()}; }

private:
  std::vector<double> means_;
  std::vector<double> counts_;
};

/// Adds up how far the samples of a tensor lie from their references. Elements whose reference is
/// not finite do not count.
class DeviationMeter {
public:
  void add(std::span<const float> values, std::span<const float> reference);

  bool isEmpty() const { return count_ == 0; }
  /// The root mean square of the differences, over the references' standard deviation, or if they
  /// are all the same, over their magnitude.
  double error() const;
  /// The samples whose largest element is also a largest one of their reference.
  size_t keptTop() const { return keptTop_; }

private:
  double count_ = 0;
  double mean_ = 0;
  /// Sums of squares: around the mean, and of the differences.
  double spread_ = 0;
  double differences_ = 0;
  size_t keptTop_ = 0;
};

} // namespace nnc

#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

namespace nnc {

/// A line on standard error that follows training, if that is a terminal.
class ProgressBar {
public:
  /// Unless it `speaks`, it prints nothing at all.
  ProgressBar(size_t samplesPerEpoch, std::optional<int64_t> epochs, bool speaks);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { erase(); }

  void startEpoch() { epoch_ = {}; }
  /// A step on `count` samples has brought `epoch`, counted from 1, to `samplesDone`.
  void advance(size_t count, int64_t epoch, size_t samplesDone, double loss);
  /// Prints a line that stays, on a terminal or not.
  void printLine(const std::string& line);

  /// "epoch 3/10", or "epoch 3" if the run has no set length.
  std::string describeEpoch(int64_t epoch) const;
  /// In this epoch so far.
  double samplesPerSecond() const { return epoch_.rate(); }

private:
  using Clock = std::chrono::steady_clock;

  struct Meter {
    double rate() const;

    size_t samples = 0;
    Clock::time_point start = Clock::now();
  };

  void erase();

  size_t samplesPerEpoch_;
  std::optional<int64_t> epochs_;
  bool speaks_;
  bool onTerminal_;
  bool visible_ = false;
  Meter epoch_;
  /// Includes validating and saving, so it predicts the time that is left.
  Meter run_;
  Clock::time_point drawn_ = run_.start;
};

} // namespace nnc

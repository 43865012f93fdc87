#include "driver/training/progress_bar.h"

#include <fmt/core.h>

#include <iostream>
#include <sys/ioctl.h>
#include <unistd.h>

namespace nnc {
namespace {

constexpr size_t kBarWidth = 16;
constexpr std::chrono::milliseconds kRedrawInterval(100);

std::string describeDuration(double duration) {
  const auto seconds = static_cast<int64_t>(duration);
  if (seconds < 3600)
    return fmt::format("{}:{:02}", seconds / 60, seconds % 60);
  return fmt::format("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
}

size_t terminalWidth() {
  winsize size{};
  ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
  return size.ws_col > 0 ? size.ws_col : 80;
}

} // namespace

ProgressBar::ProgressBar(size_t samplesPerEpoch, std::optional<int64_t> epochs, bool speaks)
    : samplesPerEpoch_(samplesPerEpoch), epochs_(epochs), speaks_(speaks),
      onTerminal_(speaks && isatty(STDERR_FILENO) != 0) {}

void ProgressBar::advance(size_t count, int64_t epoch, size_t samplesDone, double loss) {
  epoch_.samples += count;
  run_.samples += count;
  if (!onTerminal_ || Clock::now() - drawn_ < kRedrawInterval)
    return;
  const double samplesLeft =
      static_cast<double>(epochs_.value_or(epoch) - epoch) * static_cast<double>(samplesPerEpoch_) +
      static_cast<double>(samplesPerEpoch_ - samplesDone);
  const std::string line = fmt::format(
      "{} [{:<{}}] loss {:.4g}, {:.0f} samples/s, {} left{}", describeEpoch(epoch),
      std::string(kBarWidth * samplesDone / samplesPerEpoch_, '='), kBarWidth, loss,
      samplesPerSecond(), describeDuration(samplesLeft / run_.rate()), epochs_ ? "" : " in epoch");
  // A line that wraps could not be drawn over.
  std::cerr << fmt::format("\r{}\x1b[K", line.substr(0, terminalWidth() - 1));
  visible_ = true;
  drawn_ = Clock::now();
}

void ProgressBar::printLine(const std::string& line) {
  erase();
  if (speaks_)
    std::cerr << line + '\n';
}

std::string ProgressBar::describeEpoch(int64_t epoch) const {
  return epochs_ ? fmt::format("epoch {}/{}", epoch, *epochs_) : fmt::format("epoch {}", epoch);
}

double ProgressBar::Meter::rate() const {
  return static_cast<double>(samples) / std::chrono::duration<double>(Clock::now() - start).count();
}

void ProgressBar::erase() {
  if (visible_)
    std::cerr << "\r\x1b[K";
  visible_ = false;
}

} // namespace nnc

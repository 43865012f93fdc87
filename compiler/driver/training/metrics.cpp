#include "driver/training/metrics.h"

#include <algorithm>
#include <cmath>

namespace nnc {
namespace {

double ratio(uint64_t part, uint64_t whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

} // namespace

ClassScore::ClassScore(size_t classes, bool isOfPixels)
    : isOfPixels_(isOfPixels), occurrences_(classes), answers_(classes), hits_(classes) {
  if (classes <= kMaxConfusionClasses)
    confusion_.assign(classes, std::vector<uint64_t>(classes));
}

void ClassScore::addScores(const float* scores, size_t stride, size_t truth) {
  const float trueScore = scores[truth * stride];
  size_t answer = 0;
  size_t ahead = 0;
  for (size_t i = 0; i < classes(); ++i) {
    const float score = scores[i * stride];
    if (score > scores[answer * stride])
      answer = i;
    if (score > trueScore || (score == trueScore && i < truth))
      ++ahead;
  }
  if (ahead < kTop)
    ++amongTop_;
  addAnswer(answer, truth, scores[stride] - scores[0]);
}

void ClassScore::addAnswer(size_t answer, size_t truth, float score) {
  ++total_;
  ++occurrences_[truth];
  ++answers_[answer];
  if (answer == truth) {
    ++right_;
    ++hits_[truth];
  }
  if (classes() == 2 && !isOfPixels_ && !std::isnan(score))
    scores_[truth].push_back(score);
  if (!confusion_.empty())
    ++confusion_[truth][answer];
}

double ClassScore::share(uint64_t count) const {
  return ratio(count, total_);
}

double ClassScore::precision(size_t index) const {
  return ratio(hits_[index], answers_[index]);
}

double ClassScore::recall(size_t index) const {
  return ratio(hits_[index], occurrences_[index]);
}

double ClassScore::f1(size_t index) const {
  return ratio(2 * hits_[index], answers_[index] + occurrences_[index]);
}

double ClassScore::iou(size_t index) const {
  return ratio(hits_[index], answers_[index] + occurrences_[index] - hits_[index]);
}

double ClassScore::meanOverClasses(Measure measure) const {
  double sum = 0;
  double count = 0;
  for (size_t i = 0; i < classes(); ++i)
    if (occurrences_[i] + answers_[i] > 0) {
      sum += (this->*measure)(i);
      ++count;
    }
  return sum / count;
}

std::optional<double> ClassScore::auc() const {
  std::vector<float> negatives = scores_[0];
  const std::vector<float>& positives = scores_[1];
  if (negatives.empty() || positives.empty())
    return std::nullopt;
  // The chance that a positive outranks a negative, where a tie counts half.
  std::ranges::sort(negatives);
  uint64_t halves = 0;
  for (const float score : positives) {
    const auto [tied, above] = std::ranges::equal_range(negatives, score);
    halves += static_cast<uint64_t>((tied - negatives.begin()) + (above - negatives.begin()));
  }
  return ratio(halves, 2 * negatives.size() * positives.size());
}

double ClassScore::constantMeanRecall() const {
  return ratio(1, classes() - static_cast<size_t>(std::ranges::count(occurrences_, 0)));
}

double ClassScore::constantAccuracy() const {
  return share(std::ranges::max(occurrences_));
}

double ClassScore::constantCrossEntropy() const {
  double entropy = 0;
  for (uint64_t count : occurrences_)
    if (count > 0)
      entropy -= share(count) * std::log(share(count));
  return entropy;
}

void ValueScore::addSample(std::span<const float> answer, std::span<const float> truth) {
  ++samples_;
  for (size_t i = 0; i < means_.size(); ++i) {
    const double error = double{answer[i]} - truth[i];
    squaredError_ += error * error;
    absoluteError_ += std::abs(error);

    const double deviation = truth[i] - means_[i];
    means_[i] += deviation / samples_;
    squaredDeviation_ += deviation * (truth[i] - means_[i]);
    absoluteDeviation_ += std::abs(truth[i] - means_[i]);
  }
}

double ValueScore::rmse() const {
  return std::sqrt(squaredError_ / (samples_ * static_cast<double>(means_.size())));
}

double ValueScore::rSquared() const {
  if (!labelsVary())
    return squaredError_ == 0 ? 1 : 0;
  return 1 - squaredError_ / squaredDeviation_;
}

} // namespace nnc

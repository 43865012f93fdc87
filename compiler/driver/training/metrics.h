#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace nnc {

/// Counts right and wrong classes.
class ClassScore {
public:
  static constexpr size_t kTop = 5;
  static constexpr size_t kMaxConfusionClasses = 1000;

  /// With `isOfPixels`, the answers are those of a segmentation.
  ClassScore(size_t classes, bool isOfPixels);

  /// The scores of the classes are `stride` apart. Among equal scores the first class wins.
  void addScores(const float* scores, size_t stride, size_t truth);
  /// Of two classes, `score` says how sure the answer is of the second.
  void addAnswer(size_t answer, size_t truth, float score);

  size_t classes() const { return occurrences_.size(); }
  bool isOfPixels() const { return isOfPixels_; }
  double accuracy() const { return share(right_); }
  double topAccuracy() const { return share(amongTop_); }
  /// By true class, then by answer. Empty past kMaxConfusionClasses.
  const std::vector<std::vector<uint64_t>>& confusion() const { return confusion_; }

  // Of one class. As in scikit-learn, a share of nothing is 0.
  double precision(size_t index) const;
  double recall(size_t index) const;
  double f1(size_t index) const;
  /// Intersection over union.
  double iou(size_t index) const;
  using Measure = double (ClassScore::*)(size_t) const;
  /// Leaves out the classes that neither occur nor are answered.
  double meanOverClasses(Measure measure) const;
  /// The area under the ROC curve, if there are two classes and both occur. Not for pixels, whose
  /// scores would fill the memory.
  std::optional<double> auc() const;

  /// Of always answering with the same class.
  double constantMeanRecall() const;
  /// Of always answering the commonest class.
  double constantAccuracy() const;
  /// Of always answering with the classes' frequencies.
  double constantCrossEntropy() const;

private:
  double share(uint64_t count) const;

  bool isOfPixels_;
  uint64_t total_ = 0;
  uint64_t right_ = 0;
  uint64_t amongTop_ = 0;
  // By class.
  std::vector<uint64_t> occurrences_;
  std::vector<uint64_t> answers_;
  std::vector<uint64_t> hits_;
  /// By true class, if there are two.
  std::array<std::vector<float>, 2> scores_;
  std::vector<std::vector<uint64_t>> confusion_;
};

/// Sums the errors of a regression.
class ValueScore {
public:
  explicit ValueScore(size_t width) : means_(width) {}

  void addSample(std::span<const float> answer, std::span<const float> truth);

  double rmse() const;
  /// Pooled over the output's values, each around its own mean.
  double rSquared() const;
  /// Whether the absolute error is less than that of answering with the mean of the labels so far.
  bool beatsMeanAbsolutely() const { return absoluteError_ < absoluteDeviation_; }
  bool labelsVary() const { return squaredDeviation_ > 0; }

private:
  double samples_ = 0;
  double squaredError_ = 0;
  double absoluteError_ = 0;
  double squaredDeviation_ = 0;
  double absoluteDeviation_ = 0;
  std::vector<double> means_;
};

} // namespace nnc

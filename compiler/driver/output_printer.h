#pragma once

#include "codegen/model_plan.h"
#include "data/names.h"

#include <span>

namespace nnc {

/// Puts one of a model's outputs into words, a line for each sample: its values, or for a
/// classifier its best classes.
class OutputPrinter {
public:
  /// `top` is how many classes to print, if the user has said; 0 asks for the values. `threshold`
  /// is the output's `thresholdOf`.
  OutputPrinter(const Signature& signature, size_t output, const Sizes& sizes,
                const data::Names& names, std::optional<size_t> top, float threshold);

  const std::string& name() const { return name_; }
  /// Of one sample.
  const Dims& shape() const { return shape_; }
  size_t size() const { return size_; }
  /// An NNC_LABEL kind, if the output has a loss.
  std::optional<int32_t> labelKind() const { return labelKind_; }
  /// Whether it gives each sample one class.
  bool classifies() const;
  /// The class's name, or else its number.
  std::string nameOfClass(size_t index) const;

  /// The class that `classes` scores, `stride` apart from `first` on, answer with. A single score
  /// chooses between two classes. Gives nothing if one is NaN.
  std::optional<size_t> answer(const void* elements, size_t classes, size_t first = 0,
                               size_t stride = 1) const;
  /// With as few digits as keep it exact.
  std::string valueText(const void* elements, size_t position) const;

  bool printsClasses() const { return top_ > 0; }
  /// Appends a sample's line to `text`. `origin` says where the sample is from, if `printsClasses`.
  void print(std::string& text, std::string_view origin, const void* elements);

private:
  void printValues(std::string& text, const void* elements) const;
  void printClass(std::string& text, size_t index, float score) const;
  void printBestClasses(std::string& text, std::span<const float> scores);

  std::string name_;
  Dims shape_;
  std::optional<int32_t> labelKind_;
  DType dtype_;
  size_t size_;
  float threshold_;
  std::string prefix_;
  std::vector<std::string> classes_;
  size_t top_ = 0;
  // Kept between samples only for their memory.
  std::vector<float> scores_;
  std::vector<std::pair<float, size_t>> ranking_;
};

} // namespace nnc

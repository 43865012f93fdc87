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

  bool printsClasses() const { return top_ > 0; }
  /// Appends a sample's line to `text`. `origin` says where the sample is from, if `printsClasses`.
  void print(std::string& text, std::string_view origin, const void* elements);

private:
  void printValues(std::string& text, const void* elements) const;
  void printClass(std::string& text, size_t index, float score) const;
  void printBestClasses(std::string& text, std::span<const float> scores);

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

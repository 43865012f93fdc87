#include "driver/output_printer.h"

#include "data/elements.h"
#include "driver/printable.h"

#include <fmt/format.h>
#include <nnc/abi.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

namespace nnc {
namespace {

constexpr size_t kDefaultTop = 5;
constexpr int kScoreDigits = 4;

bool hasClassLabel(const Signature& signature, size_t output) {
  return std::ranges::any_of(signature.labels, [&](const LabelInfo& label) {
    return label.output == output && label.kind == NNC_LABEL_CLASS &&
           productOf(label.tensor.sampleShape()) == 1;
  });
}

} // namespace

OutputPrinter::OutputPrinter(const Signature& signature, size_t output, const Sizes& sizes,
                             const data::Names& names, std::optional<size_t> top, float threshold)
    : dtype_(signature.outputs[output].dtype),
      size_(static_cast<size_t>(signature.outputs[output].sampleSize(sizes))),
      threshold_(threshold) {
  const TensorInfo& tensor = signature.outputs[output];
  if (signature.outputs.size() > 1)
    prefix_ = printable(tensor.name) + ": ";
  if (const auto named = names.classes.find(tensor.name);
      named != names.classes.end() && named->second.size() == std::max<size_t>(size_, 2))
    for (const std::string& name : named->second)
      classes_.push_back(printable(name));
  const bool classifies = hasClassLabel(signature, output) || !classes_.empty();
  top_ = std::min(size_, top.value_or(classifies ? kDefaultTop : 0));
}

void OutputPrinter::print(std::string& text, std::string_view origin, const void* elements) {
  if (!printsClasses()) {
    printValues(text.append(prefix_), elements);
    return;
  }
  const int32_t type = codeOf(dtype_);
  scores_.resize(size_);
  for (size_t i = 0; i < size_; ++i)
    scores_[i] = static_cast<float>(data::loadElement(type, elements, i));
  text.append(printable(origin)).append(": ").append(prefix_);
  if (size_ == 1 && !classes_.empty() && !std::isnan(scores_[0]))
    printClass(text, scores_[0] > threshold_ ? 1 : 0, scores_[0]);
  else
    printBestClasses(text, scores_);
  text += '\n';
}

void OutputPrinter::printValues(std::string& text, const void* elements) const {
  const int32_t type = codeOf(dtype_);
  for (size_t i = 0; i < size_; ++i) {
    const long double value = data::loadElement(type, elements, i);
    if (!isFloat(dtype_))
      text += value < 0 ? std::to_string(static_cast<int64_t>(value))
                        : std::to_string(static_cast<uint64_t>(value));
    else if (dtype_ == DType::F64)
      text += fmt::to_string(static_cast<double>(value));
    else
      text += fmt::to_string(static_cast<float>(value));
    text += i + 1 < size_ ? ' ' : '\n';
  }
}

void OutputPrinter::printClass(std::string& text, size_t index, float score) const {
  // Several times as fast as fmt at a set precision, and most of the work on a long table.
  std::array<char, 16> digits{};
  char* end =
      std::to_chars(digits.begin(), digits.end(), score, std::chars_format::general, kScoreDigits)
          .ptr;
  text += classes_.empty() ? std::to_string(index) : classes_[index];
  text.append(" (").append(digits.begin(), end).append(")");
}

void OutputPrinter::printBestClasses(std::string& text, std::span<const float> scores) {
  ranking_.clear();
  // As in PyTorch, NaN ranks highest, so it shows.
  for (const float score : scores)
    ranking_.emplace_back(std::isnan(score) ? -HUGE_VALF : -score, ranking_.size());
  std::ranges::partial_sort(ranking_, ranking_.begin() + static_cast<ptrdiff_t>(top_));
  for (size_t place = 0; place < top_; ++place) {
    const size_t index = ranking_[place].second;
    printClass(text.append(place == 0 ? "" : ", "), index, scores[index]);
  }
}

} // namespace nnc

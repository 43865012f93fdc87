#include "driver/output_printer.h"

#include "data/elements.h"
#include "driver/printable.h"

#include <fmt/format.h>
#include <nnc/abi.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <utility>

namespace nnc {
namespace {

constexpr size_t kDefaultTop = 5;
constexpr int kScoreDigits = 4;

std::optional<int32_t> labelKindOf(const Signature& signature, size_t output) {
  const auto label = std::ranges::find(signature.labels, output, &LabelInfo::output);
  return label == signature.labels.end() ? std::nullopt : std::optional(label->kind);
}

} // namespace

OutputPrinter::OutputPrinter(const Signature& signature, size_t output, const Sizes& sizes,
                             const data::Names& names, std::optional<size_t> top, float threshold)
    : name_(signature.outputs[output].name),
      shape_(dimsAt(signature.outputs[output].sampleShape(), sizes)),
      labelKind_(labelKindOf(signature, output)), dtype_(signature.outputs[output].dtype),
      size_(static_cast<size_t>(signature.outputs[output].sampleSize(sizes))),
      threshold_(threshold) {
  const TensorInfo& tensor = signature.outputs[output];
  if (signature.outputs.size() > 1)
    prefix_ = printable(name_) + ": ";
  if (const auto named = names.classes.find(tensor.name);
      named != names.classes.end() && named->second.size() == std::max<size_t>(size_, 2))
    classes_ = named->second;
  // A binary output without names prints its value, which says more than "0" or "1".
  const bool showsClasses = classifies() && (size_ > 1 || !classes_.empty());
  top_ = std::min(size_, top.value_or(showsClasses ? kDefaultTop : 0));
}

bool OutputPrinter::classifies() const {
  return !classes_.empty() || (labelKind_ == NNC_LABEL_BINARY && size_ == 1) ||
         (labelKind_ == NNC_LABEL_CLASS && std::cmp_equal(shape_.at(0), size_));
}

std::string OutputPrinter::nameOfClass(size_t index) const {
  return classes_.empty() ? std::to_string(index) : classes_[index];
}

std::optional<size_t> OutputPrinter::answer(const void* elements, size_t classes, size_t first,
                                            size_t stride) const {
  const auto score = [&](size_t i) {
    return data::loadElement(codeOf(dtype_), elements, first + i * stride);
  };
  size_t best = 0;
  for (size_t i = 0; i < classes; ++i) {
    if (std::isnan(score(i)))
      return std::nullopt;
    if (score(i) > score(best))
      best = i;
  }
  return classes == 1 && score(0) > threshold_ ? 1 : best;
}

std::string OutputPrinter::valueText(const void* elements, size_t position) const {
  const long double value = data::loadElement(codeOf(dtype_), elements, position);
  if (!isFloat(dtype_))
    return value < 0 ? std::to_string(static_cast<int64_t>(value))
                     : std::to_string(static_cast<uint64_t>(value));
  return dtype_ == DType::F64 ? fmt::to_string(static_cast<double>(value))
                              : fmt::to_string(static_cast<float>(value));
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
  if (const auto index = size_ == 1 && !classes_.empty() ? answer(elements, 1) : std::nullopt)
    printClass(text, *index, scores_[0]);
  else
    printBestClasses(text, scores_);
  text += '\n';
}

void OutputPrinter::printValues(std::string& text, const void* elements) const {
  for (size_t i = 0; i < size_; ++i)
    text.append(valueText(elements, i)).push_back(i + 1 < size_ ? ' ' : '\n');
}

void OutputPrinter::printClass(std::string& text, size_t index, float score) const {
  // Several times as fast as fmt at a set precision, and most of the work on a long table.
  std::array<char, 16> digits{};
  char* end =
      std::to_chars(digits.begin(), digits.end(), score, std::chars_format::general, kScoreDigits)
          .ptr;
  text += printable(nameOfClass(index));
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

#include "driver/output_printer.h"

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
           label.tensor.sampleSize() == 1;
  });
}

} // namespace

OutputPrinter::OutputPrinter(const Signature& signature, size_t output, const data::Names& names,
                             std::optional<size_t> top, float threshold)
    : threshold_(threshold) {
  const TensorInfo& tensor = signature.outputs[output];
  if (signature.outputs.size() > 1)
    prefix_ = printable(tensor.name) + ": ";
  const auto size = static_cast<size_t>(tensor.sampleSize());
  if (const auto named = names.classes.find(tensor.name);
      named != names.classes.end() && named->second.size() == std::max<size_t>(size, 2))
    for (const std::string& name : named->second)
      classes_.push_back(printable(name));
  const bool classifies = hasClassLabel(signature, output) || !classes_.empty();
  top_ = std::min(size, top.value_or(classifies ? kDefaultTop : 0));
}

void OutputPrinter::print(std::string& text, std::string_view origin,
                          std::span<const float> values) {
  if (!printsClasses()) {
    text += fmt::format("{}{}\n", prefix_, fmt::join(values, " "));
    return;
  }
  text.append(printable(origin)).append(": ").append(prefix_);
  if (values.size() == 1 && !classes_.empty() && !std::isnan(values[0]))
    printClass(text, values[0] > threshold_ ? 1 : 0, values[0]);
  else
    printBestClasses(text, values);
  text += '\n';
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

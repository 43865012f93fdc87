#include "data/labels.h"

#include "data/error.h"
#include "data/folder.h"
#include "data/vocabulary.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <map>
#include <set>

namespace nnc::data {
namespace {

class FolderLabels : public Source {
public:
  FolderLabels(std::string folder, std::vector<float> classes)
      : folder_(std::move(folder)), classes_(std::move(classes)) {}

  size_t size() const override { return classes_.size(); }
  void read(size_t row, float* values) const override { *values = classes_[row]; }
  const std::string& path() const override { return folder_; }
  std::string origin(size_t /*row*/) const override { return folder_; }

private:
  std::string folder_;
  std::vector<float> classes_;
};

class NumberedLabels : public Source {
public:
  NumberedLabels(SourcePtr numbers, const std::vector<std::string>& names)
      : numbers_(std::move(numbers)), names_(names) {
    for (size_t i = 0; i < names.size(); ++i)
      classes_.emplace(static_cast<float>(parseDigits(names[i]).value_or(0)),
                       static_cast<float>(i));
  }

  size_t size() const override { return numbers_->size(); }
  void requireUnchanged() const override { numbers_->requireUnchanged(); }
  const std::string& path() const override { return numbers_->path(); }
  std::string origin(size_t row) const override { return numbers_->origin(row); }

  void read(size_t row, float* values) const override {
    numbers_->read(row, values);
    const auto found = classes_.find(*values);
    if (found == classes_.end() || std::isnan(*values))
      fail("{}: the label {} is not one of the classes: {}", origin(row), *values,
           listWords(names_));
    *values = found->second;
  }

private:
  SourcePtr numbers_;
  std::vector<std::string> names_;
  std::map<float, float> classes_;
};

bool areNumbers(std::span<const std::string> names) {
  return !names.empty() && std::ranges::all_of(names, [](const std::string& name) {
    return parseDigits(name).has_value();
  });
}

bool runsFromOneTo(const Source& labels, size_t last) {
  float least = HUGE_VALF;
  float most = 0;
  for (size_t row = 0; row < labels.size() && least >= 1; ++row) {
    float value = 0;
    labels.read(row, &value);
    least = std::min(least, value);
    most = std::max(most, value);
  }
  return least == 1 && most == static_cast<float>(last);
}

/// Folders that are all named by numbers go in the order of the numbers, as labels do.
void sortFolders(std::vector<std::string>& names, const std::string& folder, bool areLearned) {
  if (!areNumbers(names) || std::ranges::is_sorted(names, {}, parseDigits))
    return;
  if (areLearned)
    fail("{} has the folders {}. The weights do not name their classes, so they may expect this "
         "order, which is torchvision's, or that of the numbers. For the numbers' order, give the "
         "names leading zeros; for this one, put a letter before each",
         folder, listWords(names));
  std::ranges::sort(names, {}, parseDigits);
}

bool namesASplit(const std::string& folder) {
  constexpr std::string_view kSplits[] = {"train", "training", "test",      "testing",
                                          "val",   "valid",    "validation"};
  return std::ranges::count(kSplits, fold(folder)) != 0;
}

void checkClass(const Source& source, size_t row, float value, size_t classes) {
  if (value != std::floor(value))
    fail("{}: the label {} is not a whole number, so it is not a class", source.origin(row), value);
  if (value < 0 || value >= static_cast<float>(classes))
    fail("{}: the label {} is out of range: the net has {} classes, 0 to {}", source.origin(row),
         value, classes, classes - 1);
}

/// `negative` is the value that has stood for the negative class so far.
void checkBinary(const Source& source, size_t row, float value, std::optional<float>& negative) {
  if (value == 1)
    return;
  if (value != 0 && value != -1)
    fail("{}: the label {} is not binary: use 0 and 1, or -1 and 1", source.origin(row), value);
  if (negative.value_or(value) != value)
    fail("{}: the labels have both 0 and -1; binary labels are 0 and 1, or -1 and 1",
         source.origin(row));
  negative = value;
}

} // namespace

void Classes::adopt(std::vector<std::string> found, const std::string& place) {
  if (found.size() != count)
    fail("{} has {}, but the net has {}: {}", place, counted(found.size(), "class"), count,
         listWords(found));
  names = std::move(found);
}

size_t classCount(const nnc_label& label, const nnc_tensor& output) {
  if (label.kind == NNC_LABEL_CLASS)
    return static_cast<size_t>(output.shape[0]);
  return label.kind == NNC_LABEL_BINARY && label.tensor.size == 1 ? 2 : 0;
}

SourcePtr folderLabels(const std::string& folder, const std::vector<std::string>& images,
                       Classes classes) {
  std::vector<std::string> names;
  names.reserve(images.size());
  for (const std::string& image : images)
    names.push_back(classFolderOf(image, folder));
  if (classes.names.empty()) {
    const std::set<std::string> distinct(names.begin(), names.end());
    std::vector<std::string> found(distinct.begin(), distinct.end());
    for (const std::string& name : found)
      checkUtf8(name, folder);
    if (std::ranges::all_of(found, namesASplit))
      fail("{} is divided into {}, which are not classes; give one of those folders", folder,
           listWords(found));
    sortFolders(found, folder, classes.areLearned);
    classes.adopt(std::move(found), folder);
  }

  const Vocabulary vocabulary(classes.names);
  std::vector<float> indices;
  for (const std::string& name : names) {
    const auto index = vocabulary.find(name);
    if (!index)
      fail("{}: the folder {} is not one of the classes seen in training: {}", folder, quote(name),
           listWords(classes.names));
    indices.push_back(static_cast<float>(*index));
  }
  return std::make_shared<FolderLabels>(folder, std::move(indices));
}

SourcePtr numberedLabels(SourcePtr numbers, const nnc_label& label, Classes classes) {
  if (label.kind != NNC_LABEL_CLASS || label.tensor.size != 1)
    return numbers;
  if (classes.names.empty() && !classes.areLearned && runsFromOneTo(*numbers, classes.count))
    for (size_t number = 1; number <= classes.count; ++number)
      classes.names.push_back(std::to_string(number));
  if (!areNumbers(classes.names))
    return numbers;
  return std::make_shared<NumberedLabels>(std::move(numbers), classes.names);
}

void checkLabels(const Source& source, const nnc_label& label, size_t classes,
                 bool takesProbabilities) {
  std::vector<float> values(label.tensor.size);
  std::optional<float> negative;
  for (size_t row = 0; row < source.size(); ++row) {
    source.read(row, values.data());
    for (const float value : values)
      if (!std::isfinite(value))
        fail("{}: the label is {}", source.origin(row), value);
      else if (label.kind == NNC_LABEL_CLASS)
        checkClass(source, row, value, classes);
      else if (label.kind == NNC_LABEL_BINARY && (!takesProbabilities || value <= 0 || value >= 1))
        checkBinary(source, row, value, negative);
  }
}

void encodeLabels(const nnc_label& label, std::span<float> values) {
  if (label.kind == NNC_LABEL_BINARY)
    for (float& value : values)
      value = std::max(value, 0.0F);
  if (label.kind == NNC_LABEL_CLASS)
    for (float& value : values) {
      const auto index = static_cast<int32_t>(value);
      std::memcpy(&value, &index, sizeof index);
    }
}

} // namespace nnc::data

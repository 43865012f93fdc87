#pragma once

#include "data/names.h"

#include <nnc/nnc.h>

#include <memory>
#include <set>
#include <span>
#include <string>
#include <vector>

namespace nnc::data {

class Source;

/// Which pair of files to read from an MNIST-style folder.
enum class Split { Training, Test };

/// What to read, and for which model. The tensors must outlive the data set, or belong to `owner`.
struct Request {
  std::span<const nnc_tensor> inputs;
  std::span<const nnc_tensor> outputs; ///< Needed only with labels.
  std::span<const nnc_label> labels;   ///< Empty to read inputs alone.
  std::vector<std::string> paths;      ///< One for each input.
  /// For each label, a file or CSV column names joined by commas. Empty to take the labels that
  /// come with the data: a CSV's last column, the folder names, or an MNIST-style label file.
  std::vector<std::string> labelSources;
  std::vector<std::string> columns; ///< The CSV columns to use as input. Empty for all but labels.
  std::string encoding;             ///< Of CSV files. Empty for UTF-8.
  Split split = Split::Test;
  bool onePass = false; ///< Whether each sample is read only once, so that none is worth keeping.
  Names names;          ///< From the weights, if they have any.
  /// Whether the weights already give each class its output, with names or without.
  bool classesAreLearned = false;
  std::set<std::string> imputed;   ///< The inputs in which the model replaces NaN.
  bool takesProbabilities = false; ///< Whether binary labels may lie between 0 and 1.
  /// The model's run-time sizes, at which the tensors have their shapes.
  std::vector<size_t> sizes;
  std::shared_ptr<const void> owner;
};

/// Consecutive samples of each tensor, dense, as the generated code takes them.
class Batch {
public:
  Batch() = default;
  Batch(Batch&&) = default;
  Batch& operator=(Batch&&) = default;

  size_t count() const { return count_; }
  /// The inputs, then the labels. Each has its own type.
  std::span<void* const> tensors() const { return tensors_; }
  nnc_any_batch view() const {
    return {count_, sizes_.data(), tensors_.data(), tensors_.data() + inputCount_};
  }

private:
  friend class Dataset;

  size_t count_ = 0;
  size_t inputCount_ = 0;
  std::vector<size_t> sizes_;
  std::vector<void*> tensors_;
  std::vector<std::vector<std::byte>> storage_;
};

/// Samples with random access. Copies share the files, and any number of threads may read at once.
/// Every function throws nnc::Error for a fault in the files.
class Dataset {
public:
  /// Checks shapes, counts and labels now. Inputs are mapped or decoded when they are read.
  /// Binary labels are delivered as 0 and 1.
  explicit Dataset(const Request& request);

  size_t size() const { return rows_.size(); }
  /// The request's names, with those that the data added.
  const Names& names() const { return names_; }
  /// What the user should know of how the files were read.
  const std::vector<std::string>& notes() const { return notes_; }
  std::span<const nnc_tensor> inputs() const { return inputs_; }
  std::span<const nnc_tensor> outputs() const { return outputs_; }
  std::span<const nnc_label> labels() const { return labels_; }

  /// Replaces the contents of `batch`, reusing its memory.
  void read(std::span<const size_t> samples, Batch& batch) const;
  /// Where a sample comes from: an image's path, or "houses.csv: line 7".
  std::string origin(size_t sample) const;
  Dataset subset(std::span<const size_t> samples) const;

  struct Checksums {
    uint32_t inputs = 0;
    uint32_t labels = 0;
  };
  /// Of all samples, in order. Image files are read, but not decoded.
  Checksums checksums() const;

private:
  const nnc_tensor& tensorAt(size_t tensor) const;
  void readUnchecked(size_t tensor, size_t row, void* elements) const;
  void readSample(size_t tensor, size_t row, void* elements) const;

  std::span<const nnc_tensor> inputs_;
  std::span<const nnc_tensor> outputs_;
  std::span<const nnc_label> labels_;
  std::vector<size_t> sizes_;
  std::shared_ptr<const void> owner_;
  std::vector<std::shared_ptr<const Source>> sources_;
  std::vector<size_t> rows_;
  Names names_;
  std::set<std::string> imputed_;
  std::vector<std::string> notes_;
};

} // namespace nnc::data

#pragma once

#include "data/source.h"

#include <vector>

namespace nnc::data {

/// The classes that a label chooses from.
struct Classes {
  size_t count;                    ///< 0 if the label is not a choice among classes.
  std::vector<std::string>& names; ///< Empty until training data names them.
  /// Whether the weights already give each class its output, with names or without.
  bool areLearned;

  /// Takes the names found at `place`, which must be exactly as many as the classes.
  void adopt(std::vector<std::string> found, const std::string& place);
};

size_t classCount(const nnc_label& label, const nnc_tensor& output);

/// The class of each image, from the subfolder of `folder` that it lies in.
SourcePtr folderLabels(const std::string& folder, const std::vector<std::string>& images,
                       Classes classes);

/// Class labels that are numbers. Where the classes are named by numbers, each label is a name.
/// Labels from 1 to the number of classes give them such names.
SourcePtr numberedLabels(SourcePtr numbers, const nnc_label& label, Classes classes);

/// Fails at the first value that the label's kind does not allow. With `takesProbabilities`, a
/// binary label may lie anywhere from 0 to 1.
void checkLabels(const Source& source, const nnc_label& label, size_t classes,
                 bool takesProbabilities);

/// Rewrites checked values, in place, as the generated code takes them.
void encodeLabels(const nnc_label& label, std::span<float> values);

} // namespace nnc::data

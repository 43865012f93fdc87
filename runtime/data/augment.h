#pragma once

#include "data/dataset.h"

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace nnc::data {

struct Augmentations {
  bool crop = false;   ///< Shifts by up to an eighth of each side, filling with zeros.
  bool flip = false;   ///< Mirrors left to right, half of the time.
  bool rotate = false; ///< Turns by up to 15 degrees either way.
  bool color = false;  ///< AlexNet's shift along the principal components of the pixels' colors.
};

/// Parses a list such as "crop,flip". Gives nothing if it has a word that is not a field above.
std::optional<Augmentations> parseAugmentations(std::string_view list);

/// Changes images at random. The change is a function of seed, epoch and sample alone.
class Augmenter {
public:
  /// Throws nnc::Error if the augmentations do not suit the data's inputs or labels.
  Augmenter(const Dataset& data, Augmentations augmentations, uint64_t seed);

  /// `batch` holds `samples` of the data set given to the constructor.
  void apply(uint64_t epoch, std::span<const size_t> samples, Batch& batch) const;

  /// A square root of the covariance of an input's colors.
  using ColorAxes = std::array<std::array<float, 3>, 3>;

private:
  std::span<const nnc_tensor> inputs_;
  std::span<const nnc_label> labels_;
  Augmentations augmentations_;
  uint64_t seed_;
  std::vector<ColorAxes> colorAxes_; ///< One for each input.
};

} // namespace nnc::data

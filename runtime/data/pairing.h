#pragma once

#include "data/table.h"

/// Finds each image's partner, a row of a table or an image in another folder, by its name.
namespace nnc::data {

struct ImageFolder {
  const std::string& path;
  const std::vector<std::string>& images;
};

/// The images of `other`, in the order of their partners in `leader`. Names are compared without
/// their extensions, and without any start or end that all names in their folder share, so 1.png
/// finds 1_mask.png. Fails for an image that has no partner.
std::vector<std::string> pairImages(ImageFolder leader, ImageFolder other);

/// If a column names the images, puts the rows in their order and returns true. Unless
/// `needsExtensions`, "7" names 7.png. Fails for a row or an image that has no partner.
bool pairRows(ImageFolder leader, Table& table, bool needsExtensions);

/// For samples in `unnamed`, which can only go with the images in order. Fails if people would sort
/// the names otherwise than their bytes do.
void requirePlainOrder(ImageFolder folder, const std::string& unnamed);

} // namespace nnc::data

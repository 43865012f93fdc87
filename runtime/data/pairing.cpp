#include "data/pairing.h"

#include "data/error.h"
#include "data/folder.h"

#include <algorithm>
#include <map>

namespace nnc::data {
namespace {

constexpr size_t kNoPartner = SIZE_MAX;

/// A file's name as it is compared.
struct Name {
  explicit Name(std::string_view path) {
    std::string text = normalize(path);
    std::ranges::replace(text, '\\', '/');
    const size_t start = text.rfind('/') + 1;
    const size_t end = hasImageExtension(text) ? text.rfind('.') : text.size();
    folder = "/" + text.substr(0, start);
    stem = text.substr(start, end - start);
    extension = text.substr(end);
  }

  std::string folder;
  std::string stem;
  std::string extension;
};

std::vector<Name> namesIn(ImageFolder folder) {
  std::vector<Name> names;
  names.reserve(folder.images.size());
  for (const std::string& image : folder.images)
    names.emplace_back(std::string_view(image).substr(folder.path.size()));
  return names;
}

/// Takes off the start that all stems share, but never a part of a number.
void dropCommonStart(std::vector<Name>& names) {
  std::string common = names.front().stem;
  for (const Name& name : names)
    common.erase(std::ranges::mismatch(common, name.stem).in1, common.end());
  const size_t size = common.find_last_not_of("0123456789") + 1;
  for (Name& name : names)
    name.stem.erase(0, size);
}

std::vector<Name> distinctiveNamesIn(ImageFolder folder) {
  std::vector<Name> names = namesIn(folder);
  for (int end = 0; end < 2; ++end) {
    dropCommonStart(names);
    for (Name& name : names)
      std::ranges::reverse(name.stem);
  }
  return names;
}

/// Finds images by their stems. Among those with the same, the folders and extension decide.
class NameIndex {
public:
  explicit NameIndex(std::vector<Name> names) : names_(std::move(names)) {
    for (size_t i = 0; i < names_.size(); ++i)
      byStem_[names_[i].stem].push_back(i);
  }

  /// The images that match best.
  std::vector<size_t> find(const Name& name) const {
    const auto candidates = byStem_.find(name.stem);
    if (candidates == byStem_.end())
      return {};
    std::map<Likeness, std::vector<size_t>> ranked;
    for (const size_t image : candidates->second)
      ranked[likeness(name, names_[image])].push_back(image);
    return ranked.rbegin()->second;
  }

private:
  using Likeness = std::pair<ptrdiff_t, bool>;

  static Likeness likeness(const Name& a, const Name& b) {
    const auto differs =
        std::mismatch(a.folder.rbegin(), a.folder.rend(), b.folder.rbegin(), b.folder.rend()).first;
    return {std::count(a.folder.rbegin(), differs, '/'), a.extension == b.extension};
  }

  std::vector<Name> names_;
  std::unordered_map<std::string, std::vector<size_t>> byStem_;
};

/// Gives each of the leader's images exactly one partner.
class Pairs {
public:
  using Describe = std::function<std::string(size_t)>;

  Pairs(ImageFolder leader, Describe describe)
      : leader_(leader), describe_(std::move(describe)),
        partners_(leader.images.size(), kNoPartner) {}

  void add(size_t partner, std::string_view name, const std::vector<size_t>& images) {
    if (images.empty())
      fail("{}: no image in {} has a name that matches {}", describe_(partner), leader_.path,
           quote(name));
    if (images.size() > 1)
      fail("{} could belong to {} or to {}", describe_(partner), leader_.images[images[0]],
           leader_.images[images[1]]);
    size_t& known = partners_[images[0]];
    if (known != kNoPartner)
      fail("both {} and {} belong to {}", describe_(known), describe_(partner),
           leader_.images[images[0]]);
    known = partner;
  }

  /// For each image, its partner from `place`.
  std::vector<size_t> finish(const std::string& place) const {
    for (size_t image = 0; image < partners_.size(); ++image)
      if (partners_[image] == kNoPartner)
        fail("{} has no partner in {}", leader_.images[image], place);
    return partners_;
  }

private:
  ImageFolder leader_;
  Describe describe_;
  std::vector<size_t> partners_;
};

/// How well a column would serve to name the images. More is better, field by field.
struct KeyRank {
  bool hasExtensions = false;
  size_t imagesNamed = 0;
  bool hasName = false;

  auto operator<=>(const KeyRank&) const = default;
};

std::optional<size_t> findKeyColumn(const Table& table, const NameIndex& index, size_t imageCount,
                                    bool needsExtensions) {
  std::vector<KeyRank> ranks(table.names().size());
  std::vector<std::vector<bool>> named(ranks.size(), std::vector<bool>(imageCount));
  table.forEachRow([&](size_t /*row*/, std::span<const std::string_view> cells) {
    for (size_t column = 0; column < cells.size(); ++column) {
      const bool hasExtension = !parseNumber(cells[column]) && hasImageExtension(cells[column]);
      ranks[column].hasExtensions |= hasExtension;
      if (hasExtension || !needsExtensions)
        for (const size_t image : index.find(Name(cells[column])))
          named[column][image] = true;
    }
  });
  for (size_t column = 0; column < ranks.size(); ++column) {
    ranks[column].imagesNamed = static_cast<size_t>(std::ranges::count(named[column], true));
    ranks[column].hasName = !table.names()[column].empty();
  }

  const auto best = std::ranges::max_element(ranks);
  // Labels, or an index, may happen to match some names.
  if (!best->hasExtensions && best->imagesNamed < (best->hasName ? imageCount / 2 + 1 : imageCount))
    return std::nullopt;
  const auto columnOf = [&](auto rank) { return static_cast<size_t>(rank - ranks.begin()); };
  if (const auto rival = std::find(best + 1, ranks.end(), *best); rival != ranks.end())
    fail("{}: the columns {} and {} could both name the images; keep only one", table.path(),
         quote(table.names()[columnOf(best)]), quote(table.names()[columnOf(rival)]));
  return columnOf(best);
}

} // namespace

std::vector<std::string> pairImages(ImageFolder leader, ImageFolder other) {
  const NameIndex index(distinctiveNamesIn(leader));
  const std::vector<Name> names = distinctiveNamesIn(other);
  Pairs pairs(leader, [&](size_t image) { return other.images[image]; });
  for (size_t i = 0; i < names.size(); ++i)
    pairs.add(i, names[i].stem, index.find(names[i]));

  std::vector<std::string> images;
  for (const size_t partner : pairs.finish(other.path))
    images.push_back(other.images[partner]);
  return images;
}

bool pairRows(ImageFolder leader, Table& table, bool needsExtensions) {
  const NameIndex index(namesIn(leader));
  const std::optional<size_t> key =
      findKeyColumn(table, index, leader.images.size(), needsExtensions);
  if (!key)
    return false;
  Pairs pairs(leader, [&](size_t row) { return table.originOf(row); });
  table.forEachRow([&](size_t row, std::span<const std::string_view> cells) {
    pairs.add(row, cells[*key], index.find(Name(cells[*key])));
  });
  table.reorder(pairs.finish(table.path()), *key);
  return true;
}

void requirePlainOrder(ImageFolder folder, const std::string& unnamed) {
  // Paths are compared up to the first folder or file in which they differ.
  const auto isOutOfOrder = [](const std::string& before, const std::string& after) {
    const size_t differs =
        static_cast<size_t>(std::ranges::mismatch(before, after).in1 - before.begin());
    const size_t end = std::min(before.find('/', differs), before.size());
    return comesFirstInCounting(after.substr(0, after.find('/', differs)), before.substr(0, end));
  };
  if (const auto first = std::ranges::adjacent_find(folder.images, isOutOfOrder);
      first != folder.images.end())
    fail("{} does not name the images in {}, and their order is unclear: {} sorts before {}. Add a "
         "column of file names, or give the numbers leading zeros",
         unnamed, folder.path, *first, *(first + 1));
}

} // namespace nnc::data

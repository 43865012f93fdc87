#include "data/open_sources.h"

#include "data/columns.h"
#include "data/elements.h"
#include "data/error.h"
#include "data/folder.h"
#include "data/idx.h"
#include "data/image_layout.h"
#include "data/image_source.h"
#include "data/npy.h"
#include "data/pairing.h"
#include "data/pixel_scale.h"
#include "data/vocabulary.h"

#include <algorithm>
#include <filesystem>

namespace nnc::data {
namespace {

/// What lies at a path: a table, an array's file, or images.
struct Origin {
  std::string path;
  std::optional<Table> table;
  std::optional<File> array;
  std::vector<std::string> images;
  bool isFolder = false;
  std::vector<size_t> labelColumns; ///< Those of the table that labels have taken.

  bool isImageFolder() const { return isFolder && !array; }
  ImageFolder imageFolder() const { return {path, images}; }
};

/// Skipping an empty row would shift the later ones against the samples of other files, or against
/// the predictions. It is harmless only in a table that has all the inputs and labels.
bool keepsEmptyRows(const Request& request) {
  return request.labels.empty() || request.paths.size() > 1 ||
         std::ranges::any_of(request.labelSources, [](const std::string& source) {
           std::error_code ignored;
           return std::filesystem::exists(source, ignored);
         });
}

Origin openOrigin(const Request& request, const std::string& path, MnistPart part,
                  const std::vector<std::string>& trainedHeader = {}) {
  std::error_code ignored;
  Origin origin{.path = path, .isFolder = std::filesystem::is_directory(path, ignored)};
  if (origin.isFolder) {
    if (const auto file = findMnistFile(path, request.split, part))
      origin.array = openFile(*file);
    else
      origin.images = findImages(path);
    return origin;
  }
  File file = openFile(path, request.encoding);
  if (file.format == Format::Csv)
    origin.table.emplace(std::move(file), trainedHeader, keepsEmptyRows(request));
  else if (file.format == Format::Png || file.format == Format::Jpeg)
    origin.images = {path};
  else
    origin.array = std::move(file);
  return origin;
}

Array parseArray(const File& file) {
  return file.format == Format::Npy ? parseNpy(file) : parseIdx(file);
}

/// `white` is the value of a white pixel that the weights were trained with. If there is none, the
/// file's own becomes it.
SourcePtr openPixels(const File& file, const nnc_tensor& tensor, std::optional<float>& white) {
  Array array = parseArray(file);
  const bool holdsBytes = array.encoding.name.ends_with("u1") && array.shape.size() > 1;
  if (holdsBytes && file.format == Format::Idx) {
    white = white.value_or(1);
    if (array.shape.size() == 3 && ImageLayout::of(tensor) && !holdsSamplesOf(array, tensor))
      return greyImagesSource(std::move(array), tensor, *white);
  }
  if (holdsBytes && white == 1 && isFloat(tensor.type))
    array.encoding = pixelEncoding();
  SourcePtr source = arraySource(std::move(array), tensor);
  if (!white && isFloat(tensor.type) && (holdsBytes || ImageLayout::of(tensor)))
    white = measureWhite(*source, tensor);
  return source;
}

/// Bytes that are a binary label for each pixel may be an image, as in an autoencoder or a mask of
/// 0 and 255.
Array labelArray(const File& file, const nnc_label& label) {
  Array array = parseArray(file);
  if (label.kind == NNC_LABEL_BINARY && label.tensor.size > 1 &&
      array.encoding.name.ends_with("u1") && array.elements.find('\xff') != std::string_view::npos)
    array.encoding = pixelEncoding();
  return array;
}

class Opener {
public:
  Opener(const Request& request, Names& names, Notes& notes)
      : request_(request), names_(names), notes_(notes) {
    for (size_t i = 0; i < request.paths.size(); ++i)
      openData(request.paths[i], request.inputs[i].name);
    if (const auto first = std::ranges::find_if(data_, &Origin::isImageFolder);
        first != data_.end())
      leader_ = &*first;
    for (Origin& origin : data_)
      if (&origin != leader_)
        pair(origin, /*labelWidth=*/std::nullopt);
    const auto isTable = [](const Origin& origin) { return origin.table.has_value(); };
    if (!request.columns.empty() && std::ranges::count_if(data_, isTable) != 1)
      fail("--columns needs exactly one CSV file among the inputs");
  }

  /// Labels must be opened first, since a table's input is the columns that they leave.
  SourcePtr openLabel(size_t index) {
    const nnc_label& label = request_.labels[index];
    const nnc_tensor& output = request_.outputs[static_cast<size_t>(label.output)];
    const Target target{
        label,
        {classCount(label, output), names_.classes[output.name], request_.classesAreLearned},
        names_.labelColumns[output.name]};
    if (target.classes.names.size() != target.classes.count)
      target.classes.names.clear(); // They were for a head that has since been replaced.
    SourcePtr source = request_.labelSources.empty()
                           ? ownLabels(data_[0], target)
                           : givenLabels(request_.labelSources[index], target);
    checkLabels(*source, label, target.classes.count, request_.takesProbabilities);
    return source;
  }

  SourcePtr openInput(size_t index) {
    const nnc_tensor& input = request_.inputs[index];
    Origin& origin = data_[index];
    if (!origin.table)
      return pixelsIn(origin, input);
    return inputColumns(*origin.table, input,
                        {request_.columns, origin.labelColumns, unreadLabelColumns(),
                         request_.imputed.contains(input.name)},
                        names_, notes_);
  }

private:
  struct Target {
    const nnc_label& label;
    Classes classes;
    std::vector<std::string>& columnNames;
  };

  void openData(const std::string& path, const std::string& input) {
    std::vector<std::string>& header = names_.headers[input];
    const bool isUntrained = !names_.columns.contains(input);
    if (isUntrained)
      header.clear();
    // Without labels, --columns says where the inputs are in a file that has no header.
    const bool goesByPosition = request_.labels.empty() && !request_.columns.empty();
    const Origin& origin = data_.emplace_back(openOrigin(
        request_, path, MnistPart::Images, goesByPosition ? std::vector<std::string>() : header));
    if (isUntrained && origin.table && origin.table->hasHeader())
      for (const size_t column : origin.table->namedColumns())
        header.push_back(origin.table->names()[column]);
  }

  /// Puts the samples of `origin` in the order of the leader's. `labelWidth` is for a label's.
  void pair(Origin& origin, std::optional<size_t> labelWidth) const {
    if (leader_ == nullptr) {
      if (origin.isImageFolder())
        requirePlainOrder(origin.imageFolder(), data_[0].path);
      return;
    }
    const ImageFolder leader = leader_->imageFolder();
    if (origin.isImageFolder()) {
      origin.images = pairImages(leader, origin.imageFolder());
      return;
    }
    if (std::optional<Table>& table = origin.table; table && table->names().size() != labelWidth) {
      if (pairRows(leader, *table, /*needsExtensions=*/!labelWidth))
        return;
      if (labelWidth && table->namedColumns().size() > *labelWidth)
        fail("{} has more columns than the labels, but none that names the images in {}, such as "
             "{}",
             origin.path, leader.path, leader.images.front());
    }
    requirePlainOrder(leader, origin.path);
  }

  /// Reads an array or images, at the scale of pixels that the tensor had in training.
  SourcePtr pixelsIn(const Origin& origin, const nnc_tensor& tensor) {
    std::optional<float> white;
    if (const auto known = names_.whites.find(tensor.name); known != names_.whites.end())
      white = known->second;
    else if (!origin.array)
      white = 1;
    SourcePtr source = origin.array ? openPixels(*origin.array, tensor, white)
                                    : imageFilesSource(origin.path, origin.images, tensor,
                                                       isReadRepeatedly(), *white);
    if (white && isFloat(tensor.type))
      names_.whites[tensor.name] = *white;
    return source;
  }

  bool isReadRepeatedly() const { return !request_.labels.empty() && !request_.onePass; }

  size_t unreadLabelColumns() const {
    if (!request_.labels.empty())
      return 0;
    size_t count = 0;
    for (const auto& [output, columns] : names_.labelColumns)
      count += columns.size();
    return std::max<size_t>(count, 1);
  }

  SourcePtr takeColumns(Origin& origin, std::span<const size_t> columns, const Target& target) {
    target.columnNames.clear();
    for (const size_t column : columns) {
      origin.labelColumns.push_back(column);
      target.columnNames.push_back(origin.table->uniqueName(column));
    }
    return labelColumns(*origin.table, columns, target.label, target.classes, notes_);
  }

  SourcePtr takeDefaultColumns(Origin& origin, const Target& target) {
    const bool isTrained = !target.columnNames.empty();
    const auto columns = defaultLabelColumns(*origin.table, target.label, target.columnNames);
    try {
      return takeColumns(origin, columns, target);
    } catch (const Error& error) {
      if (isTrained)
        throw;
      fail("{} (the label comes last, unless --labels names its column)", error.what());
    }
  }

  /// The labels that come with the data.
  SourcePtr ownLabels(Origin& origin, const Target& target) {
    if (request_.labels.size() > 1 && (!origin.table || target.columnNames.empty()))
      fail("the net has {} losses; give --labels once for each", request_.labels.size());
    if (origin.table)
      return takeDefaultColumns(origin, target);
    if (!origin.isFolder)
      fail("{} has no labels; give them with --labels", origin.path);
    if (origin.array)
      return labelsIn(openOrigin(request_, origin.path, MnistPart::Labels), target);
    if (target.classes.count == 0 || target.label.tensor.size != 1)
      fail("the folders in {} give each image a class, but the loss needs other labels; give "
           "them with --labels",
           origin.path);
    return folderLabels(origin.path, origin.images, target.classes);
  }

  SourcePtr givenLabels(const std::string& fileOrColumns, const Target& target) {
    for (Origin& origin : data_)
      if (origin.table)
        if (const auto columns = findColumns(*origin.table, fileOrColumns); !columns.empty())
          return takeColumns(origin, columns, target);
    std::error_code ignored;
    if (data_[0].table && !std::filesystem::exists(fileOrColumns, ignored))
      fail("'{}' is neither a file nor a column of {}, which has {}", fileOrColumns, data_[0].path,
           listWords(data_[0].table->names()));
    Origin origin = openOrigin(request_, fileOrColumns, MnistPart::Labels);
    pair(origin, target.label.tensor.size);
    return labelsIn(std::move(origin), target);
  }

  /// Labels from a file or folder of their own.
  SourcePtr labelsIn(Origin origin, const Target& target) {
    const nnc_label& label = target.label;
    if (std::optional<Table>& table = origin.table) {
      const std::vector<size_t> columns = defaultLabelColumns(*table, label, {});
      const bool hasSpareColumns = columns.size() < table->namedColumns().size();
      if (hasSpareColumns)
        notes_.push_back(fmt::format("{} has columns to spare; the labels are taken from {} on",
                                     origin.path, quote(table->names()[columns.front()])));
      try {
        return labelColumns(*table, columns, label, target.classes, notes_);
      } catch (const Error& error) {
        if (!hasSpareColumns)
          throw;
        fail("{} (in a file of labels, they must be the last column)", error.what());
      }
    }
    if (label.kind == NNC_LABEL_VALUES && label.tensor.size > 1)
      return pixelsIn(origin, label.tensor);
    if (origin.array)
      return numberedLabels(arraySource(labelArray(*origin.array, label), label.tensor), label,
                            target.classes);
    if (const auto mask = ImageLayout::ofMask(label); mask && mask->shape.channels == 1)
      return maskFilesSource(origin.path, std::move(origin.images), label, target.classes.count,
                             isReadRepeatedly());
    return imageFilesSource(origin.path, std::move(origin.images), label.tensor, isReadRepeatedly(),
                            /*white=*/1);
  }

  const Request& request_;
  Names& names_;
  Notes& notes_;
  std::vector<Origin> data_;
  /// The first folder of images, whose names all other files go by.
  const Origin* leader_ = nullptr;
};

/// How many of a table's columns are an input's.
size_t inputWidth(const Table& table, const Request& request, size_t input) {
  const auto trained = request.names.columns.find(request.inputs[input].name);
  if (trained != request.names.columns.end())
    return valueNames(trained->second).size();
  std::vector<size_t> labels;
  for (const std::string& source : request.labelSources)
    std::ranges::copy(findColumns(table, source), std::back_inserter(labels));
  const std::span<const size_t> named = table.namedColumns();
  if (request.labelSources.empty() && input == 0)
    std::ranges::copy(named.last(std::min(request.labels.size(), named.size())),
                      std::back_inserter(labels));
  return chosenColumns(table, {request.columns, labels}).size();
}

} // namespace

StoredShape storedShape(const Request& request, size_t input) {
  using Kind = StoredShape::Kind;
  const Origin origin = openOrigin(request, request.paths[input], MnistPart::Images);
  if (origin.table)
    return {Kind::Table, {1, static_cast<int64_t>(inputWidth(*origin.table, request, input))}};
  if (origin.array)
    return {Kind::Array, parseArray(*origin.array).shape};
  const ImageShape shape = uprightShape(decodeImage(openFile(origin.images.at(0))));
  return {Kind::Images, {static_cast<int64_t>(shape.height), static_cast<int64_t>(shape.width)}};
}

std::vector<SourcePtr> openSources(const Request& request, Names& names, Notes& notes) {
  const size_t inputs = request.inputs.size();
  const size_t labels = request.labels.size();
  if (request.paths.size() != inputs || inputs == 0)
    fail("the net needs one data path for each of its {} inputs, but has {}", inputs,
         request.paths.size());
  if (!request.labelSources.empty() && request.labelSources.size() != labels)
    fail("the net needs one --labels for each of its {} losses, but has {}", labels,
         request.labelSources.size());

  Opener opener(request, names, notes);
  std::vector<SourcePtr> sources(inputs + labels);
  for (size_t i = 0; i < labels; ++i)
    sources[inputs + i] = opener.openLabel(i);
  for (size_t i = 0; i < inputs; ++i)
    sources[i] = opener.openInput(i);

  const auto isEmpty = [](const auto& entry) { return entry.second.empty(); };
  std::erase_if(names.classes, isEmpty);
  std::erase_if(names.labelColumns, isEmpty);
  std::erase_if(names.headers, isEmpty);
  return sources;
}

} // namespace nnc::data

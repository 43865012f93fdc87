#include "data/open_sources.h"

#include "data/columns.h"
#include "data/elements.h"
#include "data/error.h"
#include "data/folder.h"
#include "data/idx.h"
#include "data/image_layout.h"
#include "data/image_source.h"
#include "data/npy.h"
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
};

Origin openOrigin(const std::string& path, Split split, MnistPart part,
                  const std::vector<std::string>& trainedHeader = {}) {
  std::error_code ignored;
  Origin origin{.path = path, .isFolder = std::filesystem::is_directory(path, ignored)};
  if (origin.isFolder) {
    if (const auto file = findMnistFile(path, split, part))
      origin.array = openFile(*file);
    else
      origin.images = findImages(path);
    return origin;
  }
  File file = openFile(path);
  if (file.format == Format::Csv)
    origin.table.emplace(std::move(file), trainedHeader);
  else if (file.format == Format::Png || file.format == Format::Jpeg)
    origin.images = {path};
  else
    origin.array = std::move(file);
  return origin;
}

SourcePtr openArray(const File& file, const nnc_tensor& tensor, bool pixels) {
  if (file.format == Format::Npy)
    return arraySource(parseNpy(file), tensor);
  Array array = parseIdx(file, pixels);
  const bool holdsImages =
      array.encoding.decode == pixelEncoding().decode && array.shape.size() == 3;
  if (holdsImages && ImageLayout::of(tensor) && !holdsSamplesOf(array, tensor))
    return greyImagesSource(std::move(array), tensor);
  return arraySource(isFloat(tensor.type) ? std::move(array) : parseIdx(file, false), tensor);
}

class Opener {
public:
  Opener(const Request& request, Names& names) : request_(request), names_(names) {
    for (size_t i = 0; i < request.paths.size(); ++i)
      openData(request.paths[i], request.inputs[i].name);
    const auto isTable = [](const Origin& origin) { return origin.table.has_value(); };
    if (!request.columns.empty() && std::ranges::count_if(data_, isTable) != 1)
      fail("--columns needs exactly one CSV file among the inputs");
  }

  /// Labels must be opened first, since a table's input is the columns that they leave.
  SourcePtr openLabel(size_t index) {
    const nnc_label& label = request_.labels[index];
    const nnc_tensor& output = request_.outputs[static_cast<size_t>(label.output)];
    const Target target{label,
                        {classCount(label, output), names_.classes[output.name]},
                        names_.labelColumns[output.name]};
    if (target.classes.names.size() != target.classes.count)
      target.classes.names.clear(); // They were for a head that has since been replaced.
    SourcePtr source = request_.labelSources.empty()
                           ? ownLabels(data_[0], target)
                           : givenLabels(request_.labelSources[index], target);
    checkLabels(*source, label, target.classes.count);
    return source;
  }

  SourcePtr openInput(size_t index) {
    const nnc_tensor& input = request_.inputs[index];
    Origin& origin = data_[index];
    if (origin.table)
      return inputColumns(*origin.table, input,
                          {request_.columns, origin.labelColumns, unreadLabelColumns()},
                          names_.columns[input.name]);
    if (origin.array)
      return openArray(*origin.array, input, true);
    return imageFilesSource(origin.path, std::move(origin.images), input, isReadRepeatedly());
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
    const Origin& origin =
        data_.emplace_back(openOrigin(path, request_.split, MnistPart::Images, header));
    if (isUntrained && origin.table && origin.table->hasHeader())
      for (const size_t column : origin.table->namedColumns())
        header.push_back(origin.table->names()[column]);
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

  static SourcePtr takeColumns(Origin& origin, std::span<const size_t> columns,
                               const Target& target) {
    target.columnNames.clear();
    for (const size_t column : columns) {
      origin.labelColumns.push_back(column);
      target.columnNames.push_back(origin.table->uniqueName(column));
    }
    return labelColumns(*origin.table, columns, target.label, target.classes);
  }

  static SourcePtr takeDefaultColumns(Origin& origin, const Target& target) {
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
  SourcePtr ownLabels(Origin& origin, const Target& target) const {
    if (request_.labels.size() > 1 && (!origin.table || target.columnNames.empty()))
      fail("the net has {} losses; give --labels once for each", request_.labels.size());
    if (origin.table)
      return takeDefaultColumns(origin, target);
    if (!origin.isFolder)
      fail("{} has no labels; give them with --labels", origin.path);
    if (origin.array)
      return labelsIn(openOrigin(origin.path, request_.split, MnistPart::Labels), target);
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
    return labelsIn(openOrigin(fileOrColumns, request_.split, MnistPart::Labels), target);
  }

  /// Labels from a file or folder of their own.
  SourcePtr labelsIn(Origin origin, const Target& target) const {
    const nnc_label& label = target.label;
    if (origin.table)
      return labelColumns(*origin.table, defaultLabelColumns(*origin.table, label, {}), label,
                          target.classes);
    if (origin.array)
      return openArray(*origin.array, label.tensor,
                       label.kind == NNC_LABEL_VALUES && label.tensor.size > 1);
    return imageFilesSource(origin.path, std::move(origin.images), label.tensor,
                            isReadRepeatedly());
  }

  const Request& request_;
  Names& names_;
  std::vector<Origin> data_;
};

/// How many of a table's columns are an input's.
size_t inputWidth(const Table& table, const Request& request, size_t input) {
  const auto trained = request.names.columns.find(request.inputs[input].name);
  if (trained != request.names.columns.end())
    return valueNames(trained->second).size();
  if (!request.columns.empty())
    return request.columns.size();
  size_t labels = request.labelSources.empty() && input == 0 ? request.labels.size() : 0;
  for (const std::string& source : request.labelSources)
    labels += findColumns(table, source).size();
  return table.namedColumns().size() - std::min(labels, table.namedColumns().size());
}

} // namespace

StoredShape storedShape(const Request& request, size_t input) {
  using Kind = StoredShape::Kind;
  const Origin origin = openOrigin(request.paths[input], request.split, MnistPart::Images);
  if (origin.table)
    return {Kind::Table, {1, static_cast<int64_t>(inputWidth(*origin.table, request, input))}};
  if (const std::optional<File>& file = origin.array)
    return {Kind::Array,
            (file->format == Format::Npy ? parseNpy(*file) : parseIdx(*file, false)).shape};
  const ImageShape shape = uprightShape(decodeImage(openFile(origin.images.at(0))));
  return {Kind::Images, {static_cast<int64_t>(shape.height), static_cast<int64_t>(shape.width)}};
}

std::vector<SourcePtr> openSources(const Request& request, Names& names) {
  const size_t inputs = request.inputs.size();
  const size_t labels = request.labels.size();
  if (request.paths.size() != inputs || inputs == 0)
    fail("the net needs one data path for each of its {} inputs, but has {}", inputs,
         request.paths.size());
  if (!request.labelSources.empty() && request.labelSources.size() != labels)
    fail("the net needs one --labels for each of its {} losses, but has {}", labels,
         request.labelSources.size());

  Opener opener(request, names);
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

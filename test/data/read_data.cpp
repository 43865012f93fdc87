// Prints what the loader delivers for a made-up model: the names, then a line for each sample.
//
//   --input 3,8,8   --values 2 | --classes 10 | --binary 1   --data PATH   --labels SOURCE
//   --columns A,B   --names FILE   --split train   --order 2,0,1   --batch N
//   --encoding NAME   --impute INPUT   --weights learned   --probabilities yes
//   --augment LIST  --seed N   --epoch N   --npy FILE (the first input, instead of printing)

#include "data/loader.h"
#include "data/npy.h"
#include "data/vocabulary.h"

#include <fmt/format.h>

#include <deque>
#include <fstream>
#include <numeric>

using namespace nnc::data;

namespace {

template <typename Number>
std::vector<Number> parseNumbers(const std::string& list) {
  std::vector<Number> numbers;
  for (const std::string_view part : splitList(list))
    numbers.push_back(static_cast<Number>(std::stoll(std::string(part))));
  return numbers;
}

struct Options {
  Options(int argc, char** argv) {
    for (int i = 1; i + 1 < argc; i += 2)
      add(argv[i], argv[i + 1]);
    request.inputs = inputs;
    request.outputs = outputs;
    request.labels = labels;
  }

  nnc_tensor tensor(const std::string& name, std::vector<int64_t> shape) {
    const auto& kept = shapes.emplace_back(std::move(shape));
    return {strings.emplace_back(name).c_str(), kept.data(),
            std::accumulate(kept.begin(), kept.end(), size_t{1}, std::multiplies()),
            static_cast<int32_t>(kept.size()), NNC_FLOAT32};
  }

  void addLabel(int32_t kind, std::vector<int64_t> shape) {
    const auto index = static_cast<int32_t>(outputs.size());
    outputs.push_back(tensor(fmt::format("y{}", index), shape));
    if (kind == NNC_LABEL_CLASS)
      shape.erase(shape.begin());
    labels.push_back({tensor("label", shape), kind, index});
  }

  void add(const std::string& option, const std::string& value) {
    const std::map<std::string, int32_t> kinds{{"--values", NNC_LABEL_VALUES},
                                               {"--classes", NNC_LABEL_CLASS},
                                               {"--binary", NNC_LABEL_BINARY}};
    if (kinds.contains(option)) {
      addLabel(kinds.at(option), parseNumbers<int64_t>(value));
    } else if (option == "--input") {
      inputs.push_back(tensor(fmt::format("x{}", inputs.size()), parseNumbers<int64_t>(value)));
    } else if (option == "--data") {
      request.paths.push_back(value);
    } else if (option == "--labels") {
      request.labelSources.push_back(value);
    } else if (option == "--columns") {
      for (const std::string_view name : splitList(value))
        request.columns.emplace_back(name);
    } else if (option == "--names") {
      std::string firstLine;
      std::getline(std::ifstream(value), firstLine);
      request.names = decodeNames(firstLine);
    } else if (option == "--encoding") {
      request.encoding = value;
    } else if (option == "--impute") {
      request.imputed.insert(value);
    } else if (option == "--weights") {
      request.classesAreLearned = true;
    } else if (option == "--probabilities") {
      request.takesProbabilities = true;
    } else if (option == "--split") {
      request.split = value == "train" ? Split::Training : Split::Test;
    } else {
      others.at(option) = value;
    }
  }

  size_t number(const std::string& option) const { return std::stoull(others.at(option)); }

  std::deque<std::vector<int64_t>> shapes;
  std::deque<std::string> strings;
  std::vector<nnc_tensor> inputs;
  std::vector<nnc_tensor> outputs;
  std::vector<nnc_label> labels;
  Request request;
  std::map<std::string, std::string> others{{"--order", ""}, {"--batch", "3"}, {"--augment", ""},
                                            {"--seed", "0"}, {"--epoch", "0"}, {"--npy", ""}};
};

template <typename Element>
std::string text(const void* tensor, size_t sample, size_t size) {
  const Element* begin = static_cast<const Element*>(tensor) + sample * size;
  return fmt::format("[{}]", fmt::join(begin, begin + size, " "));
}

void print(const Options& options, const Batch& batch) {
  for (size_t sample = 0; sample < batch.count(); ++sample) {
    std::vector<std::string> parts;
    parts.reserve(batch.tensors().size());
    for (const nnc_tensor& input : options.inputs)
      parts.push_back(text<float>(batch.tensors()[parts.size()], sample, input.size));
    for (const nnc_label& label : options.labels)
      parts.push_back((label.kind == NNC_LABEL_CLASS ? text<int32_t>
                                                     : text<float>)(batch.tensors()[parts.size()],
                                                                    sample, label.tensor.size));
    fmt::print("{}\n", fmt::join(parts, " "));
  }
}

void save(const Options& options, Loader& loader, size_t count) {
  std::vector<int64_t> shape{static_cast<int64_t>(count)};
  for (const int64_t extent : shapeOf(options.inputs[0]))
    shape.push_back(extent);
  std::ofstream file(options.others.at("--npy"), std::ios::binary);
  file << npyHeader(shape);
  while (const Batch* batch = loader.next())
    file << std::string_view(static_cast<const char*>(batch->tensors()[0]),
                             batch->count() * options.inputs[0].size * sizeof(float));
}

void run(const Options& options) {
  const Dataset data(options.request);
  std::vector<size_t> order(data.size());
  std::iota(order.begin(), order.end(), 0);
  if (const std::string& list = options.others.at("--order"); !list.empty())
    order = parseNumbers<size_t>(list);
  std::optional<Augmenter> augmenter;
  if (const std::string& list = options.others.at("--augment"); !list.empty())
    augmenter.emplace(data, parseAugmentations(list).value(), options.number("--seed"));

  Loader loader(data, order, options.number("--batch"), augmenter ? &*augmenter : nullptr,
                options.number("--epoch"));
  if (!options.others.at("--npy").empty()) {
    save(options, loader, order.size());
    return;
  }
  fmt::print("{}\n", encodeNames(data.names()));
  while (const Batch* batch = loader.next())
    print(options, *batch);
}

} // namespace

int main(int argc, char** argv) {
  try {
    run(Options(argc, argv));
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
  }
}

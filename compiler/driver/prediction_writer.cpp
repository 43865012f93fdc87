#include "driver/prediction_writer.h"

#include "data/csv_number.h"
#include "driver/output_file.h"
#include "driver/printable.h"
#include "driver/report.h"

#include <fmt/format.h>
#include <llvm/Support/JSON.h>
#include <llvm/Support/ScopedPrinter.h>

#include <iostream>

namespace nnc {
namespace {

class TextWriter : public PredictionWriter {
public:
  explicit TextWriter(OutputPrinters outputs) : outputs_(std::move(outputs)) {}

  void add(const std::string& origin, std::span<const void* const> elements) override {
    text_.clear();
    for (size_t i = 0; i < outputs_.size(); ++i)
      outputs_[i].print(text_, origin, elements[i]);
    std::cout << text_;
  }

private:
  OutputPrinters outputs_;
  std::string text_;
};

class JsonWriter : public PredictionWriter {
public:
  explicit JsonWriter(OutputPrinters outputs) : outputs_(std::move(outputs)) {}

  void add(const std::string& origin, std::span<const void* const> elements) override {
    std::vector<std::string> fields;
    for (size_t i = 0; i < outputs_.size(); ++i) {
      const std::string own = fieldsOf(outputs_[i], elements[i]);
      fields.push_back(
          outputs_.size() == 1 ? own : fmt::format("{}:{{{}}}", quoted(outputs_[i].name()), own));
    }
    const std::string all = fmt::to_string(fmt::join(fields, ","));
    std::cout << fmt::format("{}\n{{\"sample\":{},{}}}", isEmpty_ ? '[' : ',', quoted(origin),
                             outputs_.size() == 1 ? all : fmt::format("\"outputs\":{{{}}}", all));
    isEmpty_ = false;
  }

  void commit() override { std::cout << (isEmpty_ ? "[]\n" : "\n]\n"); }

private:
  static std::string quoted(const std::string& text) {
    return printable(llvm::to_string(llvm::json::Value(jsonText(text))));
  }

  static std::string fieldsOf(const OutputPrinter& output, const void* elements) {
    std::string text;
    if (output.classifies()) {
      const std::optional<size_t> answer = output.answer(elements, output.size());
      text = fmt::format("\"class\":{},", answer ? quoted(output.nameOfClass(*answer)) : "null");
    }
    text += "\"values\":[";
    for (size_t i = 0; i < output.size(); ++i) {
      const std::string value = output.valueText(elements, i);
      const bool isFinite = !value.ends_with("nan") && !value.ends_with("inf");
      text.append(i == 0 ? "" : ",").append(isFinite ? value : "null");
    }
    return text + ']';
  }

  OutputPrinters outputs_;
  bool isEmpty_ = true;
};

/// A spreadsheet takes text that starts with an apostrophe as it is.
std::string csvCell(const std::string& name) {
  std::string text = printable(name);
  const size_t start = text.find_first_not_of(' ');
  if (start != std::string::npos && text.find_first_of("=+-@", start) == start &&
      !data::parseNumber(text))
    text.insert(0, "'");
  if (text.find_first_of(",;\"") == std::string::npos)
    return text;
  std::string cell = "\"";
  for (const char character : text)
    cell.append(character == '"' ? 2 : 1, character);
  return cell + '"';
}

class CsvWriter : public PredictionWriter {
public:
  CsvWriter(OutputPrinters outputs, const std::string& path)
      : outputs_(std::move(outputs)), file_(path, Streams::Allow) {
    for (const OutputPrinter& output : outputs_)
      addHeadings(output);
    text_ += '\n';
  }

  void add(const std::string& origin, std::span<const void* const> elements) override {
    constexpr size_t kBytesPerWrite = size_t{1} << 16;
    text_ += csvCell(origin);
    for (size_t i = 0; i < outputs_.size(); ++i)
      addCells(outputs_[i], elements[i]);
    text_ += '\n';
    if (text_.size() >= kBytesPerWrite) {
      file_.write(text_);
      text_.clear();
    }
  }

  void commit() override {
    file_.write(text_);
    file_.commit();
  }

private:
  void addHeadings(const OutputPrinter& output) {
    const auto add = [&](const std::string& heading) { text_.append(",") += csvCell(heading); };
    if (output.classifies())
      add(outputs_.size() == 1 ? "class" : output.name() + ".class");
    for (size_t i = 0; i < output.size(); ++i)
      add(output.size() == 1 ? output.name() : output.name() + "." + output.nameOfClass(i));
  }

  void addCells(const OutputPrinter& output, const void* elements) {
    if (output.classifies()) {
      const std::optional<size_t> answer = output.answer(elements, output.size());
      text_.append(",") += answer ? csvCell(output.nameOfClass(*answer)) : "";
    }
    for (size_t i = 0; i < output.size(); ++i)
      text_.append(",") += output.valueText(elements, i);
  }

  OutputPrinters outputs_;
  runtime::AtomicFile file_;
  /// Not yet written.
  std::string text_ = "sample";
};

} // namespace

std::unique_ptr<PredictionWriter> textWriter(OutputPrinters outputs) {
  return std::make_unique<TextWriter>(std::move(outputs));
}

std::unique_ptr<PredictionWriter> jsonWriter(OutputPrinters outputs) {
  return std::make_unique<JsonWriter>(std::move(outputs));
}

std::unique_ptr<PredictionWriter> csvWriter(OutputPrinters outputs, const std::string& path) {
  return std::make_unique<CsvWriter>(std::move(outputs), path);
}

} // namespace nnc

#include "driver/report.h"

#include "loops/kernel.h"

#include <fmt/format.h>
#include <llvm/Support/JSON.h>

#include <algorithm>
#include <cmath>
#include <iostream>

namespace nnc {
namespace {

/// Leaves fractions only the digits of a float32, where LLVM would print 17.
void writeJson(llvm::json::OStream& out, const llvm::json::Value& value) {
  if (const llvm::json::Object* object = value.getAsObject()) {
    out.object([&] {
      for (const auto* entry : llvm::json::sortedElements(*object)) {
        out.attributeBegin(entry->first);
        writeJson(out, entry->second);
        out.attributeEnd();
      }
    });
  } else if (const llvm::json::Array* array = value.getAsArray()) {
    out.array([&] {
      for (const llvm::json::Value& item : *array)
        writeJson(out, item);
    });
  } else if (const auto number = value.getAsNumber();
             number && !value.getAsInteger() && !value.getAsUINT64()) {
    const auto single = static_cast<float>(*number);
    out.rawValue(std::isfinite(single)    ? fmt::to_string(single)
                 : std::isfinite(*number) ? fmt::format("{:.7g}", *number)
                                          : "null");
  } else {
    out.value(value);
  }
}

} // namespace

std::string describe(const Origin& layer) {
  return layer.label.empty() ? layer.kind : layer.label + ": " + layer.kind;
}

std::string describe(const std::vector<Origin>& layers) {
  std::string text;
  for (const Origin& layer : layers)
    text += (text.empty() ? "" : ", ") + describe(layer);
  return text;
}

std::string withUnit(double amount, std::string_view unit) {
  constexpr std::string_view kPrefixes[] = {"", "k", "M", "G", "T", "P"};
  size_t prefix = 0;
  for (; amount >= 999.5 && prefix + 1 < std::size(kPrefixes); ++prefix)
    amount /= 1000;
  return fmt::format("{:.3g} {}{}", amount, kPrefixes[prefix], unit);
}

std::string jsonText(std::string_view name) {
  return llvm::json::isUTF8(name) ? std::string(name) : printable(name);
}

llvm::json::Object toJson(const loops::Call& call, const Sizes& bounds) {
  llvm::json::Object object{{"shape", dimsAtBounds(call.shape, bounds)},
                            {"layers", jsonText(describe(call.layers))},
                            {"flops", call.flops.range(bounds).high}};
  if (!call.kernel->description.empty())
    object["schedule"] = call.kernel->description;
  return object;
}

void printJson(llvm::json::Object object) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  llvm::json::OStream out(stream);
  writeJson(out, std::move(object));
  // JSON lets some control characters stand as they are, which a terminal would obey.
  std::cout << printable(text) << '\n';
}

Table::Table(std::vector<Column> columns) : columns_(std::move(columns)), rows_(1) {
  for (const Column& column : columns_)
    rows_.front().push_back(printable(column.heading));
}

void Table::add(std::vector<std::string> cells) {
  for (std::string& cell : cells)
    cell = printable(cell);
  rows_.push_back(std::move(cells));
}

void Table::print(std::ostream& out) const {
  std::vector<size_t> widths(columns_.size());
  for (const auto& row : rows_)
    for (size_t i = 0; i < row.size(); ++i)
      widths[i] = std::max(widths[i], row[i].size());
  for (const auto& row : rows_) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i)
      line += columns_[i].alignsRight ? fmt::format("{:>{}}  ", row[i], widths[i])
                                      : fmt::format("{:<{}}  ", row[i], widths[i]);
    out << line.substr(0, line.find_last_not_of(' ') + 1) << '\n';
  }
}

} // namespace nnc

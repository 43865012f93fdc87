#pragma once

#include "driver/printable.h"
#include "loops/program.h"

#include <iosfwd>

namespace llvm::json {
class Object;
} // namespace llvm::json

/// How commands put facts into words.
namespace nnc {

/// "conv1: conv", or "relu" for a layer without a label.
std::string describe(const Origin& layer);

/// The layers, joined by commas.
std::string describe(const std::vector<Origin>& layers);

/// With a decimal prefix: "3.63 GFLOP", "212 kB".
std::string withUnit(double amount, std::string_view unit);

/// A name as JSON can hold it: exactly, unless it has bytes that are not UTF-8.
std::string jsonText(std::string_view name);

/// What a kernel writes, the layers fused into it, and its work.
llvm::json::Object toJson(const loops::Call& call, const Sizes& bounds);

/// On one line of standard output.
void printJson(llvm::json::Object object);

/// Text in columns that are as wide as their contents, which are made `printable`.
class Table {
public:
  struct Column {
    std::string heading;
    bool alignsRight = false;
  };

  explicit Table(std::vector<Column> columns);

  void add(std::vector<std::string> cells);
  void print(std::ostream& out) const;

private:
  std::vector<Column> columns_;
  std::vector<std::vector<std::string>> rows_;
};

} // namespace nnc

#pragma once

#include <string>
#include <vector>

namespace nnc::onnx {

/// `text` with control characters escaped, so that a file cannot garble the terminal.
std::string printable(const std::string& text);

/// Everything that is wrong with a model, so that one message can list it.
class Faults {
public:
  /// `place` is a node, an input or an output.
  void add(const std::string& fault, std::string place);

  bool empty() const { return entries_.empty(); }
  /// There are as many kinds as anyone would read.
  bool isFull() const;
  /// Each starts with its line break.
  std::string lines() const;

private:
  struct Entry {
    std::string fault;
    std::vector<std::string> places;
  };

  std::vector<Entry> entries_;
};

} // namespace nnc::onnx

#pragma once

#include "frontend/onnx/symbols.h"
#include "support/error.h"

#include <functional>
#include <map>

/// Arithmetic on shapes is translated like any other and then interpreted on the spot, so no
/// operator is written a second time for constants.
namespace nnc::onnx {

/// A value must be known when compiling, but depends on these inputs or sizes.
class NotKnown : public UserError {
public:
  NotKnown(std::vector<std::string> inputs, std::vector<std::string> sizes);

  std::vector<std::string> inputs;
  std::vector<std::string> sizes;
};

/// Computes the values of one graph that do not depend on its inputs.
class Folder {
public:
  explicit Folder(Graph& graph) : graph_(graph) {}

  bool readsInputs(Value x) { return sourcesOf(x).inputs; }
  /// Whether it depends on neither inputs nor sizes.
  bool isKnown(Value x) { return !sourcesOf(x).inputs && !sourcesOf(x).sizes; }

  /// A copy of `x` that counts as an input, since it stands for every step of a loop.
  Value changing(Value x);

  /// Exempts the newest node `x`, and what is later computed from it, from being folded.
  void keepFormula(Value x);

  /// If `x` is small and reads neither inputs nor parameters: the same elements, as a constant or
  /// straight from the sizes that they depend on. Else `x`.
  Value folded(Value x);
  // Both take parameters at their stored values, and throw NotKnown.
  Elements numbersOf(Value x);
  Extents extentsOf(Value x);
  /// Absent unless `x` has one element, which varies as an extent can.
  std::optional<Extent> singleExtentOf(Value x);

  /// An I64 vector of these extents, which must be those of a tensor's axes.
  Value shapeValue(const Shape& shape);
  SizeArithmetic& arithmetic() { return arithmetic_; }

  /// Bounds the work of computing while a model is imported. A step is about one element read or
  /// written. Throws UserError past the limit.
  void spend(int64_t steps);
  bool isExhausted() const { return spent_ > kMaxSteps; }

private:
  static constexpr int64_t kMaxSteps = int64_t{1} << 27;

  struct Sources {
    bool inputs = false;
    bool sizes = false;
    /// A parameter, which training may change, or more work than a mere convenience is worth.
    bool obstacles = false;
    /// This very node was made by `changing`.
    bool isChanging = false;
  };

  Sources sourcesOf(Value x);
  /// What `x` is computed from, in the graph's order. It stops at the nodes that `isLeaf` picks.
  std::vector<Value> upstreamOf(Value x, const std::function<bool(Value)>& isLeaf);
  [[noreturn]] void failNotKnown(Value x);
  /// Null if `x` or something that it is computed from is large, or has a shape that varies.
  const Symbols* symbolsOf(Value x);

  Graph& graph_;
  /// Both by node id.
  std::vector<Sources> sources_;
  std::map<size_t, std::optional<Symbols>> symbols_;
  SizeArithmetic arithmetic_;
  int64_t spent_ = 0;
};

} // namespace nnc::onnx

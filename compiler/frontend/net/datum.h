#pragma once

#include "frontend/net/source.h"
#include "graph/graph.h"

#include <variant>

/// The values that expressions have while a net is expanded. Only tensors outlive that.
namespace nnc::net {

/// What `require` yields.
struct Nothing {};

/// A word that stands for itself: `same`, `nearest`, `int32`.
struct Word {
  std::string_view text;
  bool operator==(const Word&) const = default;
};

struct Text {
  std::string_view text;
  /// Where it was written, which a path is relative to.
  const Source* source = nullptr;
};

/// Several results, with their names. Like every datum, it is cheap to copy.
struct Tuple {
  std::shared_ptr<const std::vector<Result>> results;
};

class List;
/// An Extent here always varies; see `datumOf`.
using Datum = std::variant<Nothing, double, bool, Word, Text, List, Value, Tuple, Extent>;

inline constexpr int64_t kMaxListSize = int64_t{1} << 20;

/// Immutable, and cheap to copy.
class List {
public:
  /// Throws UserError if the list is larger than kMaxListSize or deeper than a tensor can be.
  explicit List(std::vector<Datum> items);

  const std::vector<Datum>& items() const { return *items_; }
  /// Counts the items of inner lists too.
  int64_t totalSize() const { return totalSize_; }

private:
  std::shared_ptr<const std::vector<Datum>> items_;
  int64_t totalSize_ = 0;
  size_t depth_ = 1;
};

/// A number, if the extent is fixed.
Datum datumOf(const Extent& extent);

/// Throws UserError if any other axis depends on the batch.
void checkBatchIsFirst(const Shape& shape);

/// For messages: "the number 3", "a tensor of shape [batch, 10]".
std::string describe(const Datum& datum);

/// A number, or nested lists of them.
struct Numbers {
  Shape shape;
  /// Row-major.
  std::vector<double> values;
};

/// A datum that was given for a purpose. Each accessor fails, at `span`, if it is of another kind.
struct Given {
  /// The purpose: most often the name of an argument.
  std::string_view name;
  Datum datum;
  Span span;

  template <typename T>
  bool is() const {
    return std::holds_alternative<T>(datum);
  }
  bool isWord(std::string_view text) const;

  Value tensor() const;
  /// Converts a tensor, and makes one of a literal or a size.
  Value tensorIn(Graph& graph, DType dtype = DType::F32) const;
  /// Within the range of a float.
  double number() const;
  /// Of a size that cannot overflow in sums and in products of two.
  int64_t integer() const;
  int64_t atLeast(int64_t least) const;
  bool flag() const;
  std::string_view text() const;
  std::vector<Given> items() const;
  Numbers literal() const;
  /// A whole number, or one that depends on the sizes.
  Extent offset() const;
  /// Likewise, but a number must be positive.
  Extent extent() const;
  Shape shape() const;

  [[noreturn]] void failExpecting(std::string_view expected) const;
};

} // namespace nnc::net

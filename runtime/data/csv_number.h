#pragma once

#include <optional>
#include <string_view>

namespace nnc::data {

enum class DecimalMark { None, Point, Comma };

/// A number as a CSV cell spells it.
struct Number {
  double value;
  DecimalMark mark;
  /// As in 1.234, the mark could separate thousands instead. The value takes it as decimal.
  bool isAmbiguous;
};

/// Gives nothing unless the whole cell is a finite number.
std::optional<Number> parseNumber(std::string_view cell);

/// Whether the cell is empty, or says in a usual way that there is no value: NA, NaN, ? and so on.
bool isMissing(std::string_view cell);

} // namespace nnc::data

#pragma once

#include <string>
#include <string_view>

namespace nnc {

/// The kind of origin that the label of a loss written by the user has.
inline constexpr std::string_view kOwnLoss = "own_loss";

/// A label's name says what it holds, and for which output: "class:OUTPUT".
struct LabelName {
  enum class Kind { Values, Class, Binary };

  Kind kind = Kind::Values;
  std::string output;

  /// Throws UserError if the name has another form.
  static LabelName parse(std::string_view name);
  std::string text() const;
};

} // namespace nnc

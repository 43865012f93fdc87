#pragma once

#include "frontend/net/datum.h"

#include <filesystem>
#include <functional>
#include <span>

namespace nnc::net {

/// Adds the model in a file to the graph of `arguments`, and returns its outputs, or the values at
/// `cuts`. The names of its parameters start with `prefix`.
using ApplyModel = std::function<std::vector<Value>(
    const std::filesystem::path& path, const std::vector<Value>& arguments,
    const std::string& prefix, const std::vector<std::string>& cuts)>;

/// What a built-in layer is called with.
struct Invocation {
  Graph& graph;
  /// One for each parameter of the signature.
  std::vector<Given> arguments;
  /// Adds a parameter called `leaf` to this layer; without a leaf, it has the layer's own name.
  std::function<Value(std::string_view leaf, Shape shape, Parameter parameter)> declare;
  /// The layer's full name, for one that adds parameters by other means.
  std::function<std::string()> claimName;
  const ApplyModel& applyModel;

  const Given& operator[](std::string_view name) const;
  /// The argument `x`, which is what most layers call their input.
  Value input() const { return (*this)["x"].tensor(); }
  /// The same, for a layer that computes in floats.
  Value floatInput() const;
};

/// A layer written in C++.
struct Builtin {
  /// As that of a block.
  std::string_view signature;
  Datum (*expand)(const Invocation& call);
  /// The first parameter takes all arguments that have no name, as a list.
  bool variadic = false;
};

std::span<const Builtin> builtinsWithParameters();
std::span<const Builtin> builtinsWithoutParameters();

} // namespace nnc::net

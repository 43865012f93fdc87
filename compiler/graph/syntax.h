#pragma once

#include "graph/op.h"

#include <array>
#include <string_view>

/// The spelling that the printer and the parser share. docs/graph-ir.md describes the whole.
namespace nnc::syntax {

inline constexpr int kVersion = 1;

// Each in the order of its enumeration.
inline constexpr std::array<std::string_view, 4> kStorages = {"inline", "memory", "scratch",
                                                              "on_demand"};
inline constexpr std::array<std::string_view, 2> kParameterRoles = {"trainable", "fixed"};
inline constexpr std::array<std::string_view, 6> kInits = {
    "constant", "uniform", "given", "data_mean", "data_spread", "data_samples"};
inline constexpr std::array<std::string_view, 6> kResultRoles = {"output", "loss",  "update",
                                                                 "probe",  "layer", "fault"};

/// A Scatter is spelt with this and its combiner, as in `scatter_add`.
inline constexpr std::string_view kScatterPrefix = "scatter_";

constexpr bool hasAxis(Op op) {
  return op == Op::Iota || op == Op::Concat || op == Op::Gather || op == Op::Scatter;
}

/// A name made of these needs no quotes.
constexpr bool isWordCharacter(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' ||
         c == '.';
}

} // namespace nnc::syntax

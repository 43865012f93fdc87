#pragma once

#include "frontend/layers/window.h"
#include "frontend/net/builtins.h"

/// Reads the kinds of argument that several layers share. `x` is the layer's input.
namespace nnc::net {

double nonNegative(const Given& given);
/// From 0 to 1.
double fraction(const Given& given);

/// One number for all channels, or a list with one for each.
std::vector<double> channelValues(const Given& given, Value x);

/// The extent of the last axis, which must be fixed.
int64_t featuresOf(Value x);
/// A negative axis counts from the end. Refuses to do `action` to the batch axis.
size_t axisOf(const Given& given, Value x, std::string_view action);
/// One axis, or a list of different ones.
Axes reducedAxes(const Given& given, Value x);

/// One size for all spatial axes, or a list with one for each.
Dims spatialSizes(const Given& given, Value x, int64_t least);
/// Likewise, but an item of the list may be a pair `[before, after]`.
std::vector<Padding> paddingOf(const Given& given, Value x, int64_t least);
/// From the arguments `kernel`, `stride`, `dilation` and `pad`, which may be `same`.
Window windowOf(const Invocation& call);

} // namespace nnc::net

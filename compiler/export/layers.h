#pragma once

#include "export/network.h"
#include "graph/graph.h"

/// Finding the layers that ONNX has an operator for.
///
/// Each function guesses a layer's arguments from the nodes before `y`. It then has the frontend's
/// own function build that layer, and takes the guess only if the same nodes come out. So no layer
/// is defined here, and a wrong guess costs only a less familiar graph.
namespace nnc::exporting {

/// One operator that computes a node from earlier ones.
struct Layer {
  std::string type;
  /// A setting, such as the scales of a Resize, is a constant.
  std::vector<std::variant<Value, Literal>> inputs;
  std::vector<Attribute> attributes;
  /// If it is not the node's.
  std::optional<DType> dtype;
  /// What the operator's result is still to be multiplied by.
  int64_t factor = 1;
};

std::optional<Layer> layerEndingIn(Value y);

// windows.cpp
std::optional<Layer> asConv(Value y);
std::optional<Layer> asConvTranspose(Value y);
std::optional<Layer> asPool(Value y);

} // namespace nnc::exporting

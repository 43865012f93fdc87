#pragma once

#include "export/network.h"
#include "runtime/safetensors.h"

namespace nnc::exporting {

/// The bytes of an ONNX file. Throws UserError if an input and an output have the same name.
std::string encode(const Network& network, const runtime::Metadata& metadata);

} // namespace nnc::exporting

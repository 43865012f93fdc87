#pragma once

#include "codegen/model_plan.h"
#include "codegen/object.h"

#include <map>

namespace nnc {

/// All of a plan's kernels for a GPU, as one module.
struct GpuCode {
  /// PTX, or for CodeFormat::LlvmIr that.
  std::string text;
  std::map<const loops::Kernel*, std::string> kernelNames;
};

GpuCode generateGpuCode(const ModelPlan& plan, CodeFormat format);

} // namespace nnc

#pragma once

#include "codegen/function_builder.h"
#include "codegen/model_plan.h"

/// The sizes of a call, in the functions around the kernels.
namespace nnc {

/// Computes extents in the function that `builder` is building.
class CallSizes {
public:
  /// Loads a size_t for each of the other sizes in `bounds` from the array `sizes`.
  CallSizes(FunctionBuilder& builder, const Sizes& bounds, llvm::Value* batch, llvm::Value* sizes);

  /// The sizes but the batch, in order, as size_t.
  const std::vector<llvm::Value*>& others() const { return others_; }
  /// As an int64.
  llvm::Value* valueOf(const Extent& extent) const;

private:
  FunctionBuilder& builder_;
  const Sizes& bounds_;
  llvm::Value* batch_;
  std::vector<llvm::Value*> others_;
};

/// Returns NNC_ERROR_SIZE from the builder's function unless the model takes this count, and the
/// sizes in this array.
void emitSizeCheck(FunctionBuilder& builder, const Signature& signature, llvm::Value* count,
                   llvm::Value* sizes);

/// The `shape` of an nnc_model.
llvm::Function* emitShapeFunction(llvm::Module& module, const Signature& signature);

/// Exports NAME_output_shapes.
void exportOutputShapes(llvm::Module& module, const ModelPlan& plan);

} // namespace nnc

#pragma once

#include "loops/kernel.h"

#include <llvm/IR/IRBuilder.h>

namespace nnc {

/// Emits loops::WithTiles and its operations: as AMX instructions if the function's CPU has them,
/// and otherwise with the tiles on the stack, so that the schedule runs anywhere.
class TileEmitter {
public:
  TileEmitter(llvm::IRBuilder<>& builder, const loops::WithTiles& shapes);

  /// `address` is that of the operation's first element, if it has one.
  void emit(const loops::TileOperation& operation, llvm::Value* address, int64_t elementBytes);
  /// Spares the operating system saving the tiles.
  void release();

private:
  void emitInstruction(const loops::TileOperation& operation, llvm::Value* address,
                       int64_t strideBytes);
  void emitOnStack(const loops::TileOperation& operation, llvm::Value* address,
                   int64_t elementBytes);
  void multiplyOnStack(const loops::TileOperation& operation);
  llvm::Value* rowOf(int64_t tile, llvm::Value* row);

  llvm::IRBuilder<>& builder_;
  int64_t rows_;
  int64_t steps_;
  /// Null with AMX.
  llvm::Value* stack_ = nullptr;
};

} // namespace nnc

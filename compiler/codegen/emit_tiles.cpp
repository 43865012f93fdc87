#include "codegen/emit_tiles.h"

#include "codegen/emit_dot.h"
#include "codegen/function_builder.h"

#include <llvm/IR/IntrinsicsX86.h>

#include <array>

namespace nnc {
namespace {

using loops::TileOperation;
using enum TileOperation::Kind;
using namespace llvm::Intrinsic;

constexpr int64_t kMostRows = 16;
constexpr int64_t kRowBytes = 64;
constexpr int64_t kWordBytes = 4;

/// What LDTILECFG reads.
llvm::Constant* configurationOf(llvm::Module& module, int64_t rows, int64_t steps) {
  constexpr size_t kWidths = 16;
  constexpr size_t kHeights = 48;
  std::array<uint8_t, 64> bytes{1}; // The only palette.
  for (int64_t tile = 0; tile < TileOperation::kTiles; ++tile) {
    const bool isRight = tile >= TileOperation::rightAt(0);
    const bool isLeft = !isRight && tile >= TileOperation::leftAt(0);
    bytes[kWidths + 2 * tile] = static_cast<uint8_t>(isLeft ? steps * kWordBytes : kRowBytes);
    bytes[kHeights + tile] = static_cast<uint8_t>(isRight ? steps : rows);
  }
  llvm::Constant* data = llvm::ConstantDataArray::get(module.getContext(), bytes);
  return new llvm::GlobalVariable(module, data->getType(), /*isConstant=*/true,
                                  llvm::GlobalValue::PrivateLinkage, data, "tiles");
}

} // namespace

TileEmitter::TileEmitter(llvm::IRBuilder<>& builder, const loops::WithTiles& shapes)
    : builder_(builder), rows_(shapes.rows), steps_(shapes.steps) {
  llvm::Function& function = *builder.GetInsertBlock()->getParent();
  if (function.getFnAttribute("target-features").getValueAsString().contains("+amx-tile"))
    builder.CreateIntrinsic(x86_ldtilecfg, {},
                            {configurationOf(*function.getParent(), rows_, steps_)});
  else
    stack_ = stackSlot(builder, builder.getInt8Ty(),
                       builder.getInt64(TileOperation::kTiles * kMostRows * kRowBytes));
}

void TileEmitter::emit(const TileOperation& operation, llvm::Value* address, int64_t elementBytes) {
  if (stack_ == nullptr)
    emitInstruction(operation, address, operation.stride * elementBytes);
  else if (operation.kind == Multiply)
    multiplyOnStack(operation);
  else
    emitOnStack(operation, address, elementBytes);
}

void TileEmitter::release() {
  if (stack_ == nullptr)
    builder_.CreateIntrinsic(x86_tilerelease, {}, {});
}

void TileEmitter::emitInstruction(const TileOperation& operation, llvm::Value* address,
                                  int64_t strideBytes) {
  const auto number = [&](int64_t tile) { return builder_.getInt8(static_cast<uint8_t>(tile)); };
  llvm::Value* tile = number(operation.tile);
  if (operation.kind == Clear)
    builder_.CreateIntrinsic(x86_tilezero, {}, {tile});
  else if (operation.kind == Multiply)
    builder_.CreateIntrinsic(operation.dot.left == DType::BF16 ? x86_tdpbf16ps : x86_tdpbusd, {},
                             {tile, number(operation.left()), number(operation.right())});
  else
    builder_.CreateIntrinsic(operation.kind == Read ? x86_tileloadd64 : x86_tilestored64, {},
                             {tile, address, builder_.getInt64(strideBytes)});
}

llvm::Value* TileEmitter::rowOf(int64_t tile, llvm::Value* row) {
  llvm::Value* number = builder_.CreateAdd(row, builder_.getInt64(tile * kMostRows));
  return builder_.CreatePtrAdd(stack_, builder_.CreateMul(number, builder_.getInt64(kRowBytes)));
}

void TileEmitter::emitOnStack(const TileOperation& operation, llvm::Value* address,
                              int64_t elementBytes) {
  const int64_t bytes = operation.kind == Clear ? kRowBytes : operation.columns * elementBytes;
  auto* type =
      llvm::FixedVectorType::get(builder_.getInt32Ty(), static_cast<unsigned>(bytes / kWordBytes));
  const int64_t rows = operation.kind == Clear ? rows_ : operation.rows;
  emitLoop(builder_, builder_.getInt64(0), builder_.getInt64(rows), [&](llvm::Value* row) {
    llvm::Value* inTile = rowOf(operation.tile, row);
    if (operation.kind == Clear) {
      builder_.CreateAlignedStore(llvm::Constant::getNullValue(type), inTile, llvm::Align());
      return;
    }
    llvm::Value* inMemory = builder_.CreatePtrAdd(
        address, builder_.CreateMul(row, builder_.getInt64(operation.stride * elementBytes)));
    const bool reads = operation.kind == Read;
    builder_.CreateAlignedStore(
        builder_.CreateAlignedLoad(type, reads ? inMemory : inTile, llvm::Align()),
        reads ? inTile : inMemory, llvm::Align());
  });
}

void TileEmitter::multiplyOnStack(const TileOperation& operation) {
  constexpr unsigned kLanes = kRowBytes / kWordBytes;
  llvm::Type* word = builder_.getInt32Ty();
  llvm::Type* sum = operation.dot.left == DType::BF16 ? builder_.getFloatTy() : word;
  const auto load = [&](llvm::Type* type, llvm::Value* address) {
    return builder_.CreateAlignedLoad(type, address, llvm::Align());
  };
  llvm::Value* zero = builder_.getInt64(0);
  emitLoop(builder_, zero, builder_.getInt64(rows_), [&](llvm::Value* row) {
    emitLoop(builder_, zero, builder_.getInt64(steps_), [&](llvm::Value* step) {
      llvm::Value* left = builder_.CreateVectorSplat(
          kLanes, load(word, builder_.CreateGEP(word, rowOf(operation.left(), row), step)));
      llvm::Value* right = load(left->getType(), rowOf(operation.right(), step));
      llvm::Value* place = rowOf(operation.tile, row);
      llvm::Value* sums = load(llvm::FixedVectorType::get(sum, kLanes), place);
      builder_.CreateAlignedStore(emitDot(builder_, operation.dot, left, right, sums), place,
                                  llvm::Align());
    });
  });
}

} // namespace nnc

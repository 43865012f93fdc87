#include "codegen/emit_dot.h"

#include "codegen/emit_arithmetic.h"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IntrinsicsAArch64.h>
#include <llvm/IR/IntrinsicsWebAssembly.h>
#include <llvm/IR/IntrinsicsX86.h>
#include <llvm/IR/Module.h>
#include <llvm/TargetParser/Triple.h>

#include <algorithm>

namespace nnc {
namespace {

using enum DType;
using namespace llvm::Intrinsic;

struct NativeDot {
  llvm::Triple::ArchType architecture;
  /// Empty if the architecture's baseline has it.
  llvm::StringLiteral feature;
  DType left;
  DType right;
  unsigned lanes;
  ID intrinsic;
  /// If there is one, the first gives 16-bit sums that saturate, and this adds those in pairs.
  ID second = not_intrinsic;
};

constexpr auto kX86 = llvm::Triple::x86_64;

// clang-format off
/// Best first.
constexpr NativeDot kNativeDots[] = {
    {kX86, "+avx512vnni", U8,   I8,   16, x86_avx512_vpdpbusd_512},
    {kX86, "+avx512vnni", U8,   I8,   8,  x86_avx512_vpdpbusd_256},
    {kX86, "+avxvnni",    U8,   I8,   8,  x86_avx512_vpdpbusd_256},
    {kX86, "+avx512bw",   U8,   I8,   16, x86_avx512_pmaddubs_w_512, x86_avx512_pmaddw_d_512},
    {kX86, "+avx2",       U8,   I8,   8,  x86_avx2_pmadd_ub_sw, x86_avx2_pmadd_wd},
    {kX86, "+avx512vnni", I16,  I16,  16, x86_avx512_vpdpwssd_512},
    {kX86, "+avx512vnni", I16,  I16,  8,  x86_avx512_vpdpwssd_256},
    {kX86, "+avxvnni",    I16,  I16,  8,  x86_avx512_vpdpwssd_256},
    {kX86, "+avx512bw",   I16,  I16,  16, x86_avx512_pmaddw_d_512},
    {kX86, "+avx2",       I16,  I16,  8,  x86_avx2_pmadd_wd},
    {kX86, "",            I16,  I16,  4,  x86_sse2_pmadd_wd},
    {kX86, "+avx512bf16", BF16, BF16, 16, x86_avx512bf16_dpbf16ps_512},
    {kX86, "+avx512bf16", BF16, BF16, 8,  x86_avx512bf16_dpbf16ps_256},
    {llvm::Triple::aarch64, "+dotprod", I8,  I8,  4, aarch64_neon_sdot},
    {llvm::Triple::wasm32,  "",         I16, I16, 4, wasm_dot},
};
// clang-format on

unsigned lanesOf(llvm::Value* vector) {
  return llvm::cast<llvm::FixedVectorType>(vector->getType())->getNumElements();
}

const NativeDot* nativeFor(const llvm::Function& function, const MatrixInstruction& dot,
                           unsigned lanes) {
  const llvm::Triple triple(function.getParent()->getTargetTriple());
  const llvm::StringRef features = function.getFnAttribute("target-features").getValueAsString();
  const NativeDot* row = std::ranges::find_if(kNativeDots, [&](const NativeDot& native) {
    return native.architecture == triple.getArch() && features.contains(native.feature) &&
           native.left == dot.left && native.right == dot.right && lanes % native.lanes == 0 &&
           (native.second == not_intrinsic || dot.largestRight != 0);
  });
  return row == std::end(kNativeDots) ? nullptr : row;
}

llvm::Value* callNative(llvm::IRBuilder<>& builder, const NativeDot& native, llvm::Value* left,
                        llvm::Value* right, llvm::Value* sums) {
  llvm::SmallVector<llvm::Type*> overloads;
  if (isOverloaded(native.intrinsic))
    overloads = {sums->getType(), left->getType()};
  llvm::Function* callee =
      getDeclaration(builder.GetInsertBlock()->getModule(), native.intrinsic, overloads);
  llvm::Type* factor = callee->getArg(1)->getType();
  left = builder.CreateBitCast(left, factor);
  right = builder.CreateBitCast(right, factor);
  if (callee->arg_size() == 3)
    return builder.CreateCall(callee, {sums, left, right});
  llvm::Value* products = builder.CreateCall(callee, {left, right});
  if (native.second != not_intrinsic)
    products = builder.CreateIntrinsic(native.second, {},
                                       {products, llvm::ConstantInt::get(products->getType(), 1)});
  return builder.CreateAdd(sums, products);
}

/// One term of each lane, in the type of the sums.
llvm::Value* termOf(llvm::IRBuilder<>& builder, llvm::Value* terms, DType dtype, unsigned term,
                    llvm::Value* sums) {
  const unsigned lanes = lanesOf(sums);
  llvm::Value* picked = builder.CreateShuffleVector(
      terms, llvm::createStrideMask(term, lanesOf(terms) / lanes, lanes));
  llvm::Value* wide = builder.CreateIntCast(
      picked, llvm::FixedVectorType::get(builder.getInt32Ty(), lanes), isSignedInteger(dtype));
  // A BF16 is the upper half of a float32.
  return dtype == BF16 ? builder.CreateBitCast(builder.CreateShl(wide, 16), sums->getType()) : wide;
}

} // namespace

llvm::Value* emitDot(llvm::IRBuilder<>& builder, MatrixInstruction dot, llvm::Value* left,
                     llvm::Value* right, llvm::Value* sums) {
  const unsigned lanes = lanesOf(sums);
  const auto terms = static_cast<unsigned>(dot.terms);
  const auto vectorOf = [&](DType dtype) {
    return llvm::FixedVectorType::get(llvmTypeOf(dtype, builder.getContext()), lanes * terms);
  };
  left = builder.CreateBitCast(left, vectorOf(dot.left));
  right = builder.CreateBitCast(right, vectorOf(dot.right));
  if (dot.left == I16) {
    dot.right = I16;
    right = builder.CreateSExt(right, vectorOf(I16));
  }

  const NativeDot* native = nativeFor(*builder.GetInsertBlock()->getParent(), dot, lanes);
  if (native == nullptr) {
    ArithmeticEmitter arithmetic(builder);
    for (unsigned term = 0; term < terms; ++term)
      sums = arithmetic.compute(loops::Opcode::MulAdd, dot.left == BF16 ? F32 : I32,
                                {termOf(builder, left, dot.left, term, sums),
                                 termOf(builder, right, dot.right, term, sums), sums});
    return sums;
  }
  llvm::SmallVector<llvm::Value*> pieces;
  for (unsigned first = 0; first < lanes; first += native->lanes) {
    const auto piece = [&](llvm::Value* vector, unsigned perLane) {
      return builder.CreateShuffleVector(
          vector, llvm::createSequentialMask(first * perLane, native->lanes * perLane, 0));
    };
    llvm::Value* leftPiece = piece(left, terms);
    llvm::Value* rightPiece = piece(right, terms);
    pieces.push_back(callNative(builder, *native, leftPiece, rightPiece, piece(sums, 1)));
  }
  return pieces.size() == 1 ? pieces.front() : llvm::concatenateVectors(builder, pieces);
}

} // namespace nnc

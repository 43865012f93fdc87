#include "codegen/cpu_choice.h"

#include "codegen/function_builder.h"

#include <llvm/IR/InlineAsm.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

#include <algorithm>
#include <map>

namespace nnc {
namespace {

enum Register : unsigned { Eax, Ebx, Ecx, Edx };

/// In ECX of CPUID's leaf 1: XGETBV may be executed.
constexpr uint32_t kOsxsave = 1U << 27;

using Word = X86Feature::Word;

/// The bits that must be set.
struct Requirements {
  std::map<Word, uint32_t> words;
  uint32_t savedState = 0;
};

Requirements requirementsOf(const Cpu& cpu) {
  Requirements needs;
  for (const X86Feature& feature : cpu.extensions) {
    needs.words[feature.word] |= 1U << feature.bit;
    needs.savedState |= feature.savedState;
  }
  if (needs.savedState != 0)
    needs.words[Word::Leaf1Ecx] |= kOsxsave;
  return needs;
}

/// Executes an instruction that takes EAX and ECX, and yields one of the registers after it.
llvm::Value* query(FunctionBuilder& b, llvm::StringRef instruction, uint32_t eax, Register result,
                   uint32_t ecx = 0) {
  llvm::Type* word = b.getInt32Ty();
  auto* type =
      llvm::FunctionType::get(llvm::StructType::get(word, word, word, word), {word, word}, false);
  auto* code = llvm::InlineAsm::get(type, instruction, "={ax},={bx},={cx},={dx},{ax},{cx}",
                                    /*hasSideEffects=*/true);
  return b.CreateExtractValue(b.CreateCall(code, {b.getInt32(eax), b.getInt32(ecx)}), result);
}

/// Returns false from the function if the CPU has no such leaf. A missing subleaf reads as zeros.
llvm::Value* read(FunctionBuilder& b, Word word) {
  if (word == Word::Leaf1Ecx)
    return query(b, "cpuid", 1, Ecx);
  b.returnIf(b.CreateICmpULT(query(b, "cpuid", 0, Eax), b.getInt32(7)), b.getFalse());
  if (word == Word::Leaf7Subleaf1Eax)
    return query(b, "cpuid", 7, Eax, 1);
  if (word == Word::Leaf7Ebx)
    return query(b, "cpuid", 7, Ebx);
  return query(b, "cpuid", 7, word == Word::Leaf7Ecx ? Ecx : Edx);
}

/// Linux kills a process that uses AMX without asking once. Gives whether it was granted.
llvm::Value* requestAmx(FunctionBuilder& b) {
  constexpr uint64_t kArchPrctl = 158;
  constexpr uint64_t kRequestPermission = 0x1023;
  constexpr uint64_t kTileData = 18;
  llvm::Type* word = b.getInt64Ty();
  auto* code = llvm::InlineAsm::get(
      llvm::FunctionType::get(word, {word, word, word}, false), "syscall",
      "={ax},{ax},{di},{si},~{rcx},~{r11},~{flags},~{memory}", /*hasSideEffects=*/true);
  return b.CreateIsNull(b.CreateCall(
      code, {b.getInt64(kArchPrctl), b.getInt64(kRequestPermission), b.getInt64(kTileData)}));
}

bool needsAmx(const Cpu& cpu) {
  return std::ranges::count(cpu.extensions, "amx-tile", &X86Feature::name) != 0;
}

void requireBits(FunctionBuilder& b, llvm::Value* word, uint32_t bits) {
  b.returnIf(b.CreateICmpNE(b.CreateAnd(word, bits), b.getInt32(bits)), b.getFalse());
}

llvm::Function* emitDetection(llvm::Module& module, const Cpu& cpu) {
  const Requirements needs = requirementsOf(cpu);
  FunctionBuilder b(module, "cpu.detect", llvm::Type::getInt1Ty(module.getContext()), {});
  for (const auto& [word, bits] : needs.words)
    requireBits(b, read(b, word), bits);
  if (needs.savedState != 0)
    requireBits(b, query(b, "xgetbv", 0, Eax), needs.savedState);
  b.CreateRet(needsAmx(cpu) ? requestAmx(b) : b.getTrue());
  return b.function();
}

llvm::Function* emitSearch(llvm::Module& module, const std::vector<Cpu>& cpus) {
  FunctionBuilder b(module, "cpu.search", llvm::Type::getInt32Ty(module.getContext()), {});
  for (size_t i = 0; i < cpus.size(); ++i)
    b.returnIf(b.CreateCall(emitDetection(module, cpus[i])), b.getInt32(i));
  b.CreateRet(b.getInt32(cpus.size()));
  return b.function();
}

} // namespace

llvm::Function* emitCpuChoice(llvm::Module& module, const std::vector<Cpu>& cpus) {
  FunctionBuilder b(module, "cpu.choose", llvm::Type::getInt32Ty(module.getContext()), {});
  if (cpus.front().extensions.empty()) {
    b.CreateRet(b.getInt32(0));
    return b.function();
  }

  // Threads that race here all store the same value.
  llvm::Constant* unknown = b.getInt32(UINT32_MAX);
  auto* cache = new llvm::GlobalVariable(module, b.getInt32Ty(), /*isConstant=*/false,
                                         llvm::GlobalValue::InternalLinkage, unknown, "cpu.choice");
  llvm::LoadInst* cached = b.CreateLoad(b.getInt32Ty(), cache);
  cached->setAtomic(llvm::AtomicOrdering::Monotonic);
  b.returnIf(b.CreateICmpNE(cached, unknown), cached);
  llvm::Value* choice = b.CreateCall(emitSearch(module, cpus));
  b.CreateStore(choice, cache)->setAtomic(llvm::AtomicOrdering::Monotonic);
  b.CreateRet(choice);
  if (std::ranges::any_of(cpus, needsAmx)) { // A system call does not belong on a real-time thread.
    FunctionBuilder early(module, "cpu.choose_early", b.getVoidTy(), {});
    early.CreateCall(b.function());
    early.CreateRetVoid();
    llvm::appendToGlobalCtors(module, early.function(), /*Priority=*/65535);
  }
  return b.function();
}

} // namespace nnc

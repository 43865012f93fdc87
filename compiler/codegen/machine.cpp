#include "codegen/machine.h"

#include "support/error.h"

#include <llvm/ADT/StringMap.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/TargetParser/Host.h>

#include <algorithm>
#include <mutex>
#include <unistd.h>

namespace nnc {
namespace {

using enum X86Feature::Word;

constexpr uint32_t kYmmState = 0x06;
constexpr uint32_t kZmmState = 0xe6;
constexpr uint32_t kTileState = 0x60000;

/// Code gets no instruction beyond the baseline but from this table, which the entry points check
/// in turn. So whatever a row implies to LLVM must be a row too.
constexpr X86Feature kX86Features[] = {
    {"sse3", Leaf1Ecx, 0},
    {"ssse3", Leaf1Ecx, 9},
    {"sse4.1", Leaf1Ecx, 19},
    {"sse4.2", Leaf1Ecx, 20},
    {"avx", Leaf1Ecx, 28, kYmmState},
    {"f16c", Leaf1Ecx, 29, kYmmState},
    {"fma", Leaf1Ecx, 12, kYmmState},
    {"avx2", Leaf7Ebx, 5, kYmmState},
    {"avx512f", Leaf7Ebx, 16, kZmmState},
    {"avx512dq", Leaf7Ebx, 17, kZmmState},
    {"avx512bw", Leaf7Ebx, 30, kZmmState},
    {"avx512vl", Leaf7Ebx, 31, kZmmState},
    {"avxvnni", Leaf7Subleaf1Eax, 4, kYmmState, true},
    {"avx512vnni", Leaf7Ecx, 11, kZmmState, true},
    {"avx512bf16", Leaf7Subleaf1Eax, 5, kZmmState, true},
    {"amx-tile", Leaf7Edx, 24, kTileState, true},
    {"amx-int8", Leaf7Edx, 25, kTileState, true},
    {"amx-bf16", Leaf7Edx, 22, kTileState, true},
};

/// Every engine with SIMD has the others too. With bulk memory, objects need no libc at all.
constexpr const char* kWasmFeatures = "+simd128,+bulk-memory,+nontrapping-fptoint,+sign-ext";

std::string baselineOf(const llvm::Triple& triple) {
  if (triple.isArm64e())
    fail("unsupported target '{}': nnc does not sign pointers, which arm64e requires; use arm64",
         triple.str());
  if (triple.getArch() == llvm::Triple::x86_64 && !triple.isX32())
    return "x86-64";
  if (triple.getArch() == llvm::Triple::aarch64 || triple.getArch() == llvm::Triple::wasm32)
    return "generic";
  fail("unsupported target '{}': nnc generates code for x86_64, aarch64 and wasm32", triple.str());
}

using FeatureTest = llvm::function_ref<bool(std::string_view)>;

Target x86Target(FeatureTest has) {
  if (has("amx-int8") && has("amx-bf16") && has("avx512bf16"))
    return Target::avx512().withAmx();
  // Only AMD's CPUs, which have SSE4A, multiply BF16 faster than float32.
  if (has("avx512vnni") && has("avx512bf16") && has("sse4a"))
    return Target::avx512().withVnni().withBf16Dot();
  if (has("avx512f"))
    return has("avx512vnni") ? Target::avx512().withVnni() : Target::avx512();
  if (has("avxvnni"))
    return Target::avx2().withVnni();
  if (has("avx"))
    return has("fma") ? Target::avx2() : Target::avx();
  return Target::sse();
}

Cpu withoutAmx(Cpu cpu) {
  cpu.target.tileDots.clear();
  std::erase_if(cpu.extensions,
                [](const X86Feature& feature) { return feature.name.starts_with("amx"); });
  return cpu;
}

Cpu describe(const llvm::Triple& triple, std::string name, FeatureTest has) {
  if (triple.isWasm())
    return {std::move(name), {}, Target::wasm()};
  if (triple.isAArch64() && has("dotprod"))
    return {.name = std::move(name), .target = Target::neon().withNeonDot(), .hasNeonDot = true};
  if (triple.isAArch64())
    return {std::move(name), {}, Target::neon()};
  Cpu cpu{std::move(name), {}, x86Target(has)};
  std::ranges::copy_if(kX86Features, std::back_inserter(cpu.extensions),
                       [&](const X86Feature& feature) { return has(feature.name); });
  // macOS starts to save the AVX-512 registers only when a thread first uses them.
  if (triple.isOSDarwin())
    for (X86Feature& feature : cpu.extensions)
      feature.savedState &= kYmmState;
  return triple.isOSLinux() && cpu.hasAmx() ? cpu : withoutAmx(cpu);
}

int64_t hostCacheBytes(int level, int64_t ifUnknown) {
  const int64_t bytes = ::sysconf(level);
  return bytes > 0 ? bytes : ifUnknown;
}

Cpu hostCpu() {
  const llvm::StringMap<bool> features = llvm::sys::getHostCPUFeatures();
  Cpu cpu = describe(llvm::Triple(llvm::sys::getProcessTriple()), llvm::sys::getHostCPUName().str(),
                     [&](std::string_view feature) { return features.lookup(feature); });
  cpu.target.level1Bytes = hostCacheBytes(_SC_LEVEL1_DCACHE_SIZE, cpu.target.level1Bytes);
  cpu.target.level2Bytes = hostCacheBytes(_SC_LEVEL2_CACHE_SIZE, cpu.target.level2Bytes);
  return cpu;
}

Cpu cpuNamed(const llvm::Triple& triple, const std::string& name) {
  if (name == "native" && triple.getArch() == llvm::Triple(llvm::sys::getProcessTriple()).getArch())
    return hostCpu();
  const std::unique_ptr<llvm::MCSubtargetInfo> info(
      backEndFor(triple.str()).createMCSubtargetInfo(triple.str(), baselineOf(triple), ""));
  if (!info->isCPUStringValid(name))
    fail("'{}' is not a CPU of {}", name, triple.getArchName().str());
  info->setDefaultFeatures(name, name, "");
  return describe(triple, name, [&](std::string_view feature) {
    return info->checkFeatures(fmt::format("+{}", feature));
  });
}

void sortBestFirst(std::vector<Cpu>& cpus) {
  std::ranges::sort(cpus, std::greater(), [](const Cpu& cpu) {
    return std::tuple(cpu.extensions.size(), cpu.featureString(), cpu.name);
  });
  if (cpus.size() > 1 && cpus.front().hasNeonDot)
    fail("only x86 CPUs can be told apart at run time, so name only one");
  const auto twin = std::ranges::adjacent_find(cpus, {}, &Cpu::featureString);
  if (twin != cpus.end())
    fail("the CPUs '{}' and '{}' have the same vector instructions, so name only one of them",
         twin[0].name, twin[1].name);
}

} // namespace

const llvm::Target& backEndFor(const std::string& triple) {
  registerBackEnds();
  std::string problem;
  const llvm::Target* backEnd = llvm::TargetRegistry::lookupTarget(triple, problem);
  if (backEnd == nullptr)
    fail("this LLVM cannot generate code for {}: {}", triple, problem);
  return *backEnd;
}

#define NNC_REGISTER(Name)                                                                         \
  LLVMInitialize##Name##TargetInfo();                                                              \
  LLVMInitialize##Name##Target();                                                                  \
  LLVMInitialize##Name##TargetMC();                                                                \
  LLVMInitialize##Name##AsmPrinter()

// Naming LLVM's other back ends would bring them all into a static link.
void registerBackEnds() {
  static std::once_flag once;
  std::call_once(once, [] {
#if LLVM_HAS_AARCH64_TARGET
    NNC_REGISTER(AArch64);
    LLVMInitializeAArch64AsmParser();
#endif
#if LLVM_HAS_NVPTX_TARGET
    NNC_REGISTER(NVPTX);
#endif
#if LLVM_HAS_WEBASSEMBLY_TARGET
    NNC_REGISTER(WebAssembly);
    LLVMInitializeWebAssemblyAsmParser();
#endif
#if LLVM_HAS_X86_TARGET
    NNC_REGISTER(X86);
    LLVMInitializeX86AsmParser();
#endif
  });
}

std::string Cpu::featureString() const {
  std::string text = hasNeonDot ? "+dotprod" : "";
  for (const X86Feature& feature : extensions)
    text += fmt::format("{}+{}", text.empty() ? "" : ",", feature.name);
  // This needs no test at run time: the CPUs with AVX that lack it ignore it.
  return llvm::StringRef(text).contains("+avx") ? text + ",+prfchw" : text;
}

Machine Machine::host() {
  return named("", {});
}

Machine Machine::named(const std::string& triple, const std::vector<std::string>& cpus) {
  const llvm::Triple parsed(triple.empty() ? llvm::sys::getProcessTriple()
                                           : llvm::Triple::normalize(triple));
  Machine machine{parsed.str(), baselineOf(parsed)};
  for (const std::string& name : cpus)
    machine.cpus.push_back(cpuNamed(parsed, name));
  if (cpus.empty())
    machine.cpus = {cpuNamed(parsed, triple.empty() ? "native" : machine.baselineCpu)};
  sortBestFirst(machine.cpus);
  return machine;
}

Machine Machine::withoutAmx() const {
  Machine plain = *this;
  std::ranges::transform(cpus, plain.cpus.begin(), nnc::withoutAmx);
  return plain;
}

Machine Machine::withFallbacksForAmx() const {
  Machine machine{triple, baselineCpu};
  for (const Cpu& cpu : cpus) {
    machine.cpus.push_back(cpu);
    if (cpu.hasAmx())
      machine.cpus.push_back(nnc::withoutAmx(cpu));
  }
  return machine;
}

Machine Machine::withoutDotExtensions() const {
  Machine plain = *this;
  for (Cpu& cpu : plain.cpus)
    std::erase_if(cpu.extensions, [](const X86Feature& feature) { return feature.isForDots; });
  return plain;
}

bool Machine::linksLikeHost() const {
  const llvm::Triple own(triple);
  const llvm::Triple host(llvm::sys::getProcessTriple());
  return own.getArch() == host.getArch() && own.getObjectFormat() == host.getObjectFormat();
}

std::unique_ptr<llvm::TargetMachine> Machine::createTargetMachine() const {
  const char* features = llvm::Triple(triple).isWasm() ? kWasmFeatures : "";
  llvm::TargetOptions options;
  options.UseInitArray = true;
  // A product's inner loop is up to a fifth slower on Zen 3 if it spans one more cache line.
  if (llvm::Triple(triple).isX86())
    options.LoopAlignment = 64;
  return std::unique_ptr<llvm::TargetMachine>(backEndFor(triple).createTargetMachine(
      triple, baselineCpu, features, options, llvm::Reloc::PIC_));
}

} // namespace nnc

#pragma once

#include "target/target.h"

#include <memory>
#include <string>
#include <vector>

namespace llvm {
class Target;
class TargetMachine;
} // namespace llvm

namespace nnc {

/// An x86 extension that generated code may use, and how a program finds out whether it is there.
struct X86Feature {
  enum class Word { Leaf1Ecx, Leaf7Ebx, Leaf7Ecx, Leaf7Edx, Leaf7Subleaf1Eax };

  /// As LLVM spells it.
  std::string_view name;
  /// Where CPUID reports it.
  Word word;
  unsigned bit;
  /// The bits of XCR0 by which the operating system says that it saves the registers.
  uint32_t savedState = 0;
  /// Whether only a loops::Dot has a use for it.
  bool isForDots = false;
};

/// What one version of a model's code is made for.
struct Cpu {
  /// Instructions are chosen and ordered for it.
  std::string name;
  /// All that code may use beyond the architecture's baseline.
  std::vector<X86Feature> extensions;
  Target target;
  /// On AArch64. There is no portable way to test for it.
  bool hasNeonDot = false;

  bool hasAmx() const { return !target.tileDots.empty(); }
  /// `extensions` as a function's "target-features".
  std::string featureString() const;
};

/// The computers that an object is generated for.
struct Machine {
  std::string triple;
  /// The oldest CPU of the architecture.
  std::string baselineCpu;
  /// Best first. An object has code for each, and runs the first that it can.
  std::vector<Cpu> cpus;

  static Machine host();
  /// An empty triple is this machine's. With it, no CPU or "native" is this machine's too;
  /// otherwise no CPU is the baseline. Throws UserError if a name is unknown.
  static Machine named(const std::string& triple, const std::vector<std::string>& cpus);

  Machine withoutAmx() const;
  /// Follows each CPU that has AMX with a copy that has not, for when Linux denies it.
  Machine withFallbacksForAmx() const;
  /// Code without a loops::Dot then runs on more CPUs.
  Machine withoutDotExtensions() const;

  /// Whether this machine's C compiler can link its objects.
  bool linksLikeHost() const;
  /// Generates position-independent code, for the baseline unless a function says otherwise.
  std::unique_ptr<llvm::TargetMachine> createTargetMachine() const;
};

/// Throws UserError if this LLVM was built without it.
const llvm::Target& backEndFor(const std::string& triple);

/// Makes LLVM's back ends available; cheap after the first call.
void registerBackEnds();

} // namespace nnc

#pragma once

#include "kernel.h"

#include <unordered_map>

namespace stand_in {

struct Opcode {
  Handler run = nullptr;
  unsigned minOperands = 0;
  unsigned maxOperands = minOperands;
  Flow flow = Flow::Next;
};

/// Opcodes by name. A name leaves out modifiers that change nothing here, such as .rn and .nc, and
/// calls plain bits unsigned: ld.global.nc.f32 is found under ld.global.u32.
using InstructionSet = std::unordered_map<std::string, Opcode>;

void defineArithmetic(InstructionSet& set);
void defineTransfers(InstructionSet& set);

/// Null if the instruction is unknown.
const Opcode* findOpcode(std::string_view mnemonic);

/// A type's suffix in a name, such as ".s32".
template <typename T>
std::string suffix() {
  const char* kind = std::is_floating_point_v<T> ? ".f" : std::is_signed_v<T> ? ".s" : ".u";
  return kind + std::to_string(8 * sizeof(T));
}

} // namespace stand_in

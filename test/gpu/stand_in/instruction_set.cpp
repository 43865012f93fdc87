#include "instruction_set.h"

#include <algorithm>

namespace stand_in {
namespace {

bool isOneOf(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

std::string canonicalName(std::string_view mnemonic) {
  std::string name(mnemonic.substr(0, mnemonic.find('.')));
  const bool onlyMovesBits = isOneOf(name, {"mov", "selp", "ld", "st"});
  for (size_t at = name.size(); at < mnemonic.size();) {
    const std::string_view modifier = mnemonic.substr(at, mnemonic.find('.', at + 1) - at);
    at += modifier.size();
    if (isOneOf(modifier, {".rn", ".approx", ".full", ".ftz", ".nc", ".volatile", ".uni"}))
      continue;
    name += modifier;
    if (isOneOf(modifier, {".b8", ".b16", ".b32", ".b64"}) ||
        (onlyMovesBits && isOneOf(modifier, {".f32", ".f64"})))
      name[name.size() - modifier.size() + 1] = 'u';
  }
  return name;
}

InstructionSet makeInstructionSet() {
  InstructionSet set{
      {"bra", {.flow = Flow::Branch}},
      {"ret", {.flow = Flow::Exit}},
      {"exit", {.flow = Flow::Exit}},
      {"bar.sync", {.minOperands = 1, .flow = Flow::Barrier}},
  };
  defineArithmetic(set);
  defineTransfers(set);
  return set;
}

} // namespace

const Opcode* findOpcode(std::string_view mnemonic) {
  static const InstructionSet set = makeInstructionSet();
  const auto found = set.find(canonicalName(mnemonic));
  return found == set.end() ? nullptr : &found->second;
}

} // namespace stand_in

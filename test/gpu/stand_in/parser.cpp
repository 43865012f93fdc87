#include "parser.h"

#include "failure.h"
#include "instruction_set.h"

#include <algorithm>
#include <cctype>
#include <charconv>

namespace stand_in {
namespace {

/// Splits PTX into words and single marks.
class Tokens {
public:
  explicit Tokens(std::string_view text) : text_(text) { advance(); }

  /// Empty at the end.
  std::string_view last() const { return last_; }
  std::string_view peek() const { return next_; }

  std::string_view take() {
    if (next_.empty())
      reject("the text ends too soon");
    last_ = next_;
    advance();
    return last_;
  }

  bool accept(std::string_view token) { return next_ == token && !take().empty(); }

  void expect(std::string_view token) {
    if (take() != token)
      reject(fmt::format("expected '{}', not '{}'", token, last_));
  }

  /// An integer, or the bits of a float.
  uint64_t number() {
    const bool negative = accept("-");
    std::string_view digits = take();
    const bool hex = digits.size() > 2 && digits[0] == '0' && std::isalpha(digits[1]);
    digits.remove_prefix(hex ? 2 : 0);
    digits.remove_suffix(digits.ends_with('U') ? 1 : 0);
    uint64_t value = 0;
    if (std::from_chars(digits.begin(), digits.end(), value, hex ? 16 : 10).ptr != digits.end())
      reject(fmt::format("'{}' is not a number", last_));
    return negative ? -value : value;
  }

  [[noreturn]] void reject(const std::string& reason) const {
    fail(Status::InvalidPtx, "line {} of the PTX: {}",
         1 + std::count(text_.begin(), last_.begin(), '\n'), reason);
  }

private:
  static bool isInWord(char c) {
    return std::isalnum(c) || c == '.' || c == '_' || c == '%' || c == '$';
  }

  void advance() {
    while (at_ < text_.size()) {
      if (std::isspace(text_[at_]))
        ++at_;
      else if (text_.substr(at_).starts_with("//"))
        at_ = std::min(text_.find('\n', at_), text_.size());
      else
        break;
    }
    size_t end = at_;
    while (end < text_.size() && isInWord(text_[end]))
      ++end;
    next_ = text_.substr(at_, std::max<size_t>(end - at_, 1));
    at_ += next_.size();
  }

  std::string_view text_;
  std::string_view last_ = text_.substr(0, 0);
  std::string_view next_;
  size_t at_ = 0;
};

bool isWide(std::string_view type) {
  return type.ends_with("64");
}

class KernelParser {
public:
  KernelParser(Tokens& tokens, std::string_view sharedArray) : tokens_(tokens) {
    registers_[sharedArray] = constant(kSharedBase);
  }

  /// Reads what follows `.entry`.
  Kernel parse() {
    kernel_.name = tokens_.take();
    parseParameters();
    while (!tokens_.accept("{"))
      parseLaunchBound();
    for (int depth = 1; depth > 0;) {
      if (tokens_.accept("{"))
        ++depth;
      else if (tokens_.accept("}"))
        --depth;
      else
        parseStatement();
    }
    kernel_.code.push_back({.flow = Flow::Exit});
    for (const auto& [branch, label] : branches_) {
      if (!labels_.contains(label))
        tokens_.reject(fmt::format("{} has no label {}", kernel_.name, label));
      kernel_.code[branch].target = labels_[label];
    }
    return std::move(kernel_);
  }

private:
  void parseParameters() {
    tokens_.expect("(");
    while (!tokens_.accept(")")) {
      tokens_.expect(".param");
      const std::string_view type = tokens_.take();
      if (!isWide(type) && !type.ends_with("32"))
        tokens_.reject(fmt::format("unknown type of parameter '{}'", type));
      if (tokens_.accept(".ptr")) {
        tokens_.accept(".global");
        tokens_.expect(".align");
        tokens_.number();
      }
      kernel_.parameters.push_back(registers_[tokens_.take()] = newRegister(isWide(type)));
      tokens_.accept(",");
    }
  }

  void parseLaunchBound() {
    const std::string_view directive = tokens_.take();
    if (directive != ".maxntid" && directive != ".reqntid" && directive != ".minnctapersm" &&
        directive != ".maxnreg")
      tokens_.reject(fmt::format("unknown directive '{}'", directive));
    unsigned count = tokens_.number();
    while (tokens_.accept(","))
      count *= tokens_.number();
    if (directive.ends_with("ntid"))
      kernel_.maxThreads = std::min(kernel_.maxThreads, count);
    if (directive == ".reqntid")
      kernel_.minThreads = count;
  }

  void parseStatement() {
    Instruction instruction;
    const auto start = tokens_.peek().begin();
    if (tokens_.accept("@")) {
      instruction.guardNegated = tokens_.accept("!");
      instruction.guard = parseValue();
    }
    const std::string_view word = tokens_.take();
    if (tokens_.accept(":")) {
      labels_[word] = kernel_.code.size();
    } else if (word == ".reg") {
      parseRegisters();
    } else if (word == ".pragma") {
      while (tokens_.take() != ";") {
      }
    } else {
      parseInstruction(word, instruction);
      instruction.text = {start, tokens_.peek().begin()};
      tokens_.expect(";");
      kernel_.code.push_back(instruction);
    }
  }

  void parseRegisters() {
    const bool wide = isWide(tokens_.take());
    do {
      const std::string_view name = tokens_.take();
      if (tokens_.accept("<")) {
        familyIsWide_[name] = wide;
        tokens_.number();
        tokens_.expect(">");
      } else {
        registers_[name] = newRegister(wide);
      }
    } while (tokens_.accept(","));
    tokens_.expect(";");
  }

  void parseInstruction(std::string_view mnemonic, Instruction& instruction) {
    const Opcode* opcode = &findKnown(mnemonic);
    const bool startsWithVector = tokens_.peek() == "{";
    if (opcode->flow == Flow::Branch)
      branches_.emplace_back(kernel_.code.size(), tokens_.take());
    else if (tokens_.peek() != ";")
      parseOperands(instruction);
    if (mnemonic.starts_with("mov.") && instruction.operandCount > 2)
      opcode = &findKnown(std::string(mnemonic) + (startsWithVector ? ".unpack" : ".pack"));
    if (instruction.operandCount < opcode->minOperands ||
        instruction.operandCount > opcode->maxOperands)
      tokens_.reject(fmt::format("unknown form of '{}'", mnemonic));
    instruction.endsInPredicate = tokens_.last().starts_with("%p");
    instruction.run = opcode->run;
    instruction.flow = opcode->flow;
    instruction.flushesSubnormals = mnemonic.find(".ftz") != std::string_view::npos;
  }

  const Opcode& findKnown(std::string_view mnemonic) {
    const Opcode*& opcode = opcodes_[std::string(mnemonic)];
    if (!opcode)
      opcode = findOpcode(mnemonic);
    if (!opcode)
      tokens_.reject(fmt::format("unknown instruction '{}'", mnemonic));
    return *opcode;
  }

  void parseOperands(Instruction& instruction) {
    const auto add = [&](Operand operand) {
      if (instruction.operandCount == instruction.operands.size())
        tokens_.reject("too many operands");
      instruction.operands[instruction.operandCount++] = operand;
    };
    do {
      if (tokens_.accept("{")) {
        parseOperands(instruction);
        tokens_.expect("}");
      } else if (tokens_.accept("[")) {
        add(parseValue());
        add(constant(tokens_.accept("+") ? tokens_.number() : 0));
        tokens_.expect("]");
      } else {
        add(parseValue());
      }
    } while (tokens_.accept(","));
  }

  Operand parseValue() {
    if (tokens_.peek().find_first_of("-0123456789") == 0)
      return constant(tokens_.number());
    const std::string_view name = tokens_.take();
    if (const auto known = registers_.find(name); known != registers_.end())
      return known->second;
    const auto family = familyIsWide_.find(name.substr(0, name.find_last_not_of("0123456789") + 1));
    if (family == familyIsWide_.end())
      tokens_.reject(fmt::format("unknown operand '{}'", name));
    return registers_[name] = newRegister(family->second);
  }

  Operand newRegister(bool wide) {
    const Operand operand{kernel_.rows, wide};
    kernel_.rows += wide ? 2 : 1;
    return operand;
  }

  Operand constant(uint64_t bits) {
    const auto [entry, isNew] = constants_.try_emplace(bits);
    if (isNew)
      kernel_.constants.emplace_back(entry->second = newRegister(true), bits);
    return entry->second;
  }

  Tokens& tokens_;
  Kernel kernel_;
  std::unordered_map<std::string_view, Operand> registers_{{"%tid.x", kThreadIndex},
                                                           {"%ctaid.x", kBlockIndex},
                                                           {"%ntid.x", kBlockSize},
                                                           {"%nctaid.x", kGridSize}};
  std::unordered_map<std::string_view, bool> familyIsWide_{{"_", false}};
  std::unordered_map<uint64_t, Operand> constants_;
  std::unordered_map<std::string, const Opcode*> opcodes_;
  std::unordered_map<std::string_view, uint32_t> labels_;
  std::vector<std::pair<size_t, std::string_view>> branches_;
};

/// Reads what follows `.extern`, and returns the array's name.
std::string_view parseSharedArray(Tokens& tokens) {
  tokens.expect(".shared");
  tokens.expect(".align");
  tokens.number();
  tokens.take();
  const std::string_view name = tokens.take();
  for (const char* mark : {"[", "]", ";"})
    tokens.expect(mark);
  return name;
}

} // namespace

std::vector<Kernel> parseModule(std::string text, unsigned capability) {
  const auto source = std::make_shared<const std::string>(std::move(text));
  Tokens tokens(*source);
  tokens.expect(".version");
  tokens.take();
  tokens.expect(".target");
  if (const std::string target(tokens.take());
      !target.starts_with("sm_") || std::strtoul(&target[3], nullptr, 10) > capability)
    tokens.reject(fmt::format("{} does not run on sm_{}", target, capability));
  tokens.expect(".address_size");
  tokens.expect("64");

  std::vector<Kernel> kernels;
  std::string_view sharedArray;
  while (!tokens.peek().empty()) {
    if (tokens.accept(".extern")) {
      sharedArray = parseSharedArray(tokens);
    } else {
      tokens.accept(".visible");
      tokens.expect(".entry");
      kernels.push_back(KernelParser(tokens, sharedArray).parse());
      kernels.back().source = source;
    }
  }
  return kernels;
}

} // namespace stand_in

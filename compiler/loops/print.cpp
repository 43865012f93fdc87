#include "loops/kernel.h"
#include "loops/program.h"
#include "loops/threading.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <ostream>
#include <utility>

namespace nnc::loops {
namespace {

constexpr std::array kOpcodeNames = {
    "copy", "neg", "abs",        "sqrt",        "round",  "convert", "reinterpret", "add",
    "sub",  "mul", "div",        "max",         "min",    "less",    "equal",       "and",
    "or",   "xor", "shift_left", "shift_right", "select", "mul_add", "swap_lanes"};
static_assert(kOpcodeNames.size() == static_cast<size_t>(Opcode::SwapLanes) + 1);

class KernelPrinter {
public:
  KernelPrinter(std::ostream& out, const Kernel& kernel) : out_(out), kernel_(kernel) {}

  void printKernel() {
    std::vector<std::string> buffers;
    for (const Kernel::Buffer& buffer : kernel_.buffers) {
      buffers.push_back(fmt::format("b{}: {}", buffers.size(), nameOf(buffer.dtype)));
      if (buffer.scratchBytes != 0)
        buffers.back() += fmt::format(" scratch({})", buffer.scratchBytes);
    }
    if (kernel_.threads != 0) {
      out_ << fmt::format("({}) for block < {}, thread < {}", fmt::join(buffers, ", "),
                          text(kernel_.blockCount), kernel_.threads);
      printBlock(kernel_.body);
      return;
    }
    out_ << fmt::format("({}) lanes {} ", fmt::join(buffers, ", "), kernel_.lanes);
    out_ << "for block < " << text(kernel_.blockCount);
    printBlock(kernel_.body);
  }

  void operator()(const Constant& s) {
    define(s.result, numberText(kernel_.registers[s.result.number], s.value));
  }
  void operator()(const IndexValue& s) { define(s.result, "index " + text(s.index)); }
  void operator()(const IndexOf& s) {
    out_ << nameOfVariable(s.variable) << " = " << text(s.value) << '\n';
  }
  void operator()(const Within& s) { define(s.result, text(s.index, s.bounds)); }
  void operator()(const Compute& s) {
    define(s.result,
           fmt::format("{} {}", kOpcodeNames[static_cast<size_t>(s.opcode)], text(s.operands)));
  }
  void operator()(const Load& s) {
    const int64_t lanes = kernel_.space.lanesOf(s.source.offset);
    const bool overreads = s.mayOverread && lanes > 1 && lanes < kernel_.lanes;
    define(s.result, (lanes == 1 && kernel_.lanes > 1 ? "broadcast " : "load ") + text(s.source) +
                         (s.run > 1 ? fmt::format(" run {}", s.run) : "") +
                         (overreads ? " overread" : "") + text(s.guards));
  }
  void operator()(const Store& s) {
    out_ << "store " << text(s.destination) << ", " << text(s.value) << text(s.guards) << '\n';
  }
  void operator()(const Prefetch& s) {
    out_ << (s.forWriting ? "prefetch_for_writing " : "prefetch ") << text(s.source) << '\n';
  }
  void operator()(FreeRegisters /*hint*/) { out_ << "free_registers\n"; }
  void operator()(const Loop& s) {
    out_ << "for " << nameOfVariable(s.counter) << " < " << text(s.count);
    printBlock(s.body);
  }
  void operator()(const IfWithin& s) {
    out_ << "if " << text(s.index, s.bounds);
    printBlock(s.body);
  }
  void operator()(const IfNonZero& s) {
    out_ << "if " << text(s.value) << " != 0";
    printBlock(s.body);
  }
  void operator()(Barrier /*statement*/) { out_ << "barrier\n"; }
  void operator()(const CopyAsync& s) {
    out_ << fmt::format("copy_async {}, {}, {}{}\n", text(s.destination), text(s.source), s.count,
                        text(s.guards));
  }
  void operator()(CommitCopies /*statement*/) { out_ << "commit_copies\n"; }
  void operator()(const AwaitCopies& s) { out_ << "await_copies " << s.pending << '\n'; }
  void operator()(const Dot& s) {
    out_ << fmt::format("{} = dot ({}), ({}), ({})\n", text(s.results), text(s.left), text(s.right),
                        text(s.addends));
  }
  void operator()(const WithTiles& s) {
    out_ << fmt::format("with_tiles {}x{}", s.rows, s.steps);
    printBlock(s.body);
  }
  void operator()(const TileOperation& s) {
    using enum TileOperation::Kind;
    if (s.touchesMemory())
      out_ << fmt::format("{} t{}, {} stride {}\n", s.kind == Read ? "read" : "write", s.tile,
                          text(s.memory), s.stride);
    else if (s.kind == Multiply)
      out_ << fmt::format("t{} += t{} * t{}\n", s.tile, s.left(), s.right());
    else
      out_ << fmt::format("clear t{}\n", s.tile);
  }

private:
  void printBlock(const Block& block) {
    out_ << " {\n";
    indent_ += "  ";
    for (const Statement& statement : block) {
      out_ << indent_;
      statement.visit(*this);
    }
    indent_.resize(indent_.size() - 2);
    out_ << indent_ << "}\n";
  }

  void define(Register result, const std::string& value) {
    const DType dtype = kernel_.registers[result.number];
    out_ << text(result) << " = " << value;
    if (dtype != DType::F32)
      out_ << " : " << nameOf(dtype);
    out_ << '\n';
  }

  std::string nameOfVariable(size_t number) const {
    using Kind = IndexSpace::Variable::Kind;
    const IndexSpace::Variable& variable = kernel_.space.variables()[number];
    if (variable.kind == Kind::Lane)
      return fmt::format("lane{}", variable.range.size());
    if (variable.kind == Kind::Quotient)
      return fmt::format("div({}, {})", text(variable.argument), variable.divisor);
    if (variable.kind == Kind::Remainder)
      return fmt::format("mod({}, {})", text(variable.argument), variable.divisor);
    if (variable.kind == Kind::Clamp)
      return fmt::format("clamp({}, {}, {})", text(variable.argument), variable.range.low,
                         variable.range.high);
    if (variable.kind == Kind::Product || variable.kind == Kind::Ratio)
      return fmt::format("{}({}, {})", variable.kind == Kind::Product ? "mul" : "div",
                         text(variable.argument), text(variable.factor));
    if (variable.kind == Kind::Size && variable.slot >= IndexSpace::kOtherSizes)
      return kernel_.space.bounds().others[variable.slot - IndexSpace::kOtherSizes].name;
    if (variable.kind == Kind::Size)
      return variable.slot == IndexSpace::kSamples ? "samples" : "samples_of_call";
    if (number == kernel_.thread.asVariable())
      return "thread";
    return number == kernel_.block.asVariable() ? "block" : fmt::format("i{}", number);
  }

  std::string text(const Index& index) const {
    return toString(index, [&](size_t number) { return nameOfVariable(number); });
  }
  std::string text(const Index& index, Interval bounds) const {
    return fmt::format("{} in [{}, {}]", text(index), bounds.low, bounds.high);
  }
  std::string text(const std::vector<Guard>& guards) const {
    std::string tests;
    for (const Guard& guard : guards)
      tests += " if " + text(guard.index, guard.bounds);
    return tests;
  }
  std::string text(const Access& access) const {
    return fmt::format("b{}[{}]", access.buffer, text(access.offset));
  }
  static std::string text(Register value) { return fmt::format("%{}", value.number); }
  static std::string text(const std::vector<Register>& values) {
    std::string list;
    for (const Register value : values)
      list += (list.empty() ? "" : ", ") + text(value);
    return list;
  }

  std::ostream& out_;
  const Kernel& kernel_;
  std::string indent_;
};

std::string text(const Address& address) {
  if (address.space == Address::Space::Workspace)
    return fmt::format("workspace+{}", address.offset);
  if (address.space == Address::Space::Constant)
    return fmt::format("constant{}", address.number);
  return fmt::format("argument{}+{}", address.number, address.offset);
}

void printPhases(std::ostream& out, const Threading& threading, size_t kernel) {
  for (size_t i = 0; i < threading.phases.size(); ++i) {
    out << fmt::format("phase k{}.many{}", kernel, i);
    KernelPrinter(out, threading.phases[i]).printKernel();
    out << '\n';
  }
}

} // namespace

void print(std::ostream& out, const Program& program) {
  std::map<const Kernel*, size_t> numbers;
  for (const Call& call : program.calls) {
    if (numbers.try_emplace(call.kernel.get(), numbers.size()).second) {
      out << "kernel k" << numbers.size() - 1;
      KernelPrinter(out, *call.kernel).printKernel();
      out << '\n';
      if (call.threading)
        printPhases(out, *call.threading, numbers.size() - 1);
    }
  }
  out << fmt::format("program shared({}) scratch({}) {{\n", program.sharedBytes,
                     program.scratchBytes);
  for (const Repeat* repeat = nullptr; const Call& call : program.calls) {
    if (std::exchange(repeat, call.repeat.get()) != call.repeat.get() && call.repeat)
      out << fmt::format("  for step < {}:\n", toString(call.repeat->steps));
    std::vector<std::string> buffers;
    std::vector<std::string> layers;
    buffers.reserve(call.buffers.size());
    layers.reserve(call.layers.size());
    for (const Address& address : call.buffers)
      buffers.push_back(text(address) +
                        (address.stride == 0 ? "" : fmt::format("+{}*step", address.stride)));
    for (const Origin& layer : call.layers)
      layers.push_back(layer.kind);
    out << fmt::format("{}k{}({})  # {} {}\n", call.repeat ? "    " : "  ",
                       numbers.at(call.kernel.get()), fmt::join(buffers, ", "),
                       fmt::join(layers, "+"), toString(call.shape));
  }
  out << "}\n";
}

} // namespace nnc::loops

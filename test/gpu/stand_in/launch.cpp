#include "launch.h"

#include "failure.h"
#include "warp.h"

#include <algorithm>
#include <cfenv>
#include <cstring>
#include <numeric>

namespace stand_in {
namespace {

/// Keeps the caller's rounding and flushing modes from the kernel.
class DefaultFloatMode {
public:
  DefaultFloatMode() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~DefaultFloatMode() { std::fesetenv(&saved_); }

private:
  std::fenv_t saved_;
};

/// Leads a warp through a kernel. Lanes that have parted meet again because those furthest behind
/// go first, and because none passes a barrier or a collective instruction without the rest.
class WarpRunner {
public:
  WarpRunner(const Kernel& kernel, unsigned firstThread, unsigned threads, const Memory& global,
             Region shared)
      : kernel_(kernel), firstThread_(firstThread),
        present_(kAllLanes >> (kWarpSize - std::min(kWarpSize, threads - firstThread))) {
    Row poisoned;
    poisoned.fill(kPoison);
    warp_ = {.rows = std::vector(kernel.rows, poisoned), .global = &global, .shared = shared};
    Row& threadIndex = warp_.rows[kThreadIndex.row];
    std::iota(threadIndex.begin(), threadIndex.end(), firstThread);
  }

  void set(Operand operand, uint64_t bits) {
    warp_.active = kAllLanes;
    warp_.write<uint64_t>(operand, [&](unsigned) { return bits; });
  }

  void start(unsigned block) {
    set(kBlockIndex, block);
    warp_.pendingCopies.clear();
    live_ = present_;
    paths_ = {{0, live_}};
  }

  bool finished() const { return live_ == 0; }

  void runPastBarrier() {
    try {
      while (!finished() && runNextPath() != Flow::Barrier) {
      }
    } catch (const Failure& failure) {
      fail(failure.status, "{}, block {}, warp {}, at '{}': {}", kernel_.name,
           warp_.read<uint32_t>(kBlockIndex, 0), firstThread_ / kWarpSize, kernel_.code[pc_].text,
           failure.what());
    }
  }

private:
  /// The lanes that are at one instruction.
  struct Path {
    uint32_t pc;
    Mask lanes;
  };

  void addPath(uint32_t pc, Mask lanes) {
    if (!lanes)
      return;
    const auto place = std::ranges::lower_bound(paths_, pc, {}, &Path::pc);
    if (place != paths_.end() && place->pc == pc)
      place->lanes |= lanes;
    else
      paths_.insert(place, {pc, lanes});
  }

  bool mustWait(const Path& path) const {
    const Flow flow = kernel_.code[path.pc].flow;
    return (flow == Flow::Barrier && path.lanes != live_) ||
           (flow == Flow::Collective && path.lanes != kAllLanes);
  }

  /// Runs the first path that can go on, until it meets another, must wait, or changes the flow.
  Flow runNextPath() {
    auto path = std::ranges::find_if_not(paths_, [&](const Path& each) { return mustWait(each); });
    if (path == paths_.end()) {
      pc_ = paths_[0].pc;
      fail(Status::IllegalInstruction, "only the lanes {:#010x} arrive", paths_[0].lanes);
    }
    const Mask lanes = path->lanes;
    pc_ = path->pc;
    path = paths_.erase(path);
    const size_t meeting = path == paths_.end() ? kernel_.code.size() : path->pc;

    for (; pc_ != meeting && !mustWait({pc_, lanes}); ++pc_) {
      const Instruction& instruction = kernel_.code[pc_];
      warp_.active = lanes;
      if (instruction.guard)
        warp_.active &= warp_.nonzero(*instruction.guard) ^ -Mask{instruction.guardNegated};
      if (!instruction.run)
        return changeFlow(instruction, lanes);
      instruction.run(warp_, instruction);
    }
    addPath(pc_, lanes);
    return Flow::Next;
  }

  Flow changeFlow(const Instruction& instruction, Mask lanes) {
    addPath(pc_ + 1, lanes & ~warp_.active);
    if (instruction.flow == Flow::Exit)
      live_ &= ~warp_.active;
    else
      addPath(instruction.flow == Flow::Branch ? instruction.target : pc_ + 1, warp_.active);
    return instruction.flow;
  }

  const Kernel& kernel_;
  unsigned firstThread_;
  Mask present_;
  Mask live_ = 0;
  Warp warp_;
  /// In the order of their instructions.
  std::vector<Path> paths_;
  uint32_t pc_ = 0;
};

void runBlock(unsigned block, std::vector<WarpRunner>& warps, std::mt19937& random) {
  std::vector<WarpRunner*> running;
  for (WarpRunner& warp : warps) {
    warp.start(block);
    running.push_back(&warp);
  }
  while (!running.empty()) {
    std::ranges::shuffle(running, random);
    for (WarpRunner* warp : running)
      warp->runPastBarrier();
    std::erase_if(running, [](const WarpRunner* warp) { return warp->finished(); });
  }
}

} // namespace

Launch::Launch(std::shared_ptr<const Kernel> kernel, unsigned blocks, unsigned threads,
               unsigned sharedBytes, void* const* arguments)
    : kernel_(std::move(kernel)), blocks_(blocks), threads_(threads), sharedBytes_(sharedBytes),
      uniforms_(kernel_->constants) {
  const std::string& name = kernel_->name;
  if (blocks == 0 || blocks > INT32_MAX)
    fail(Status::InvalidValue, "{} is launched with {} blocks", name, blocks);
  if (threads < kernel_->minThreads || threads > kernel_->maxThreads)
    fail(Status::InvalidValue, "{} takes {} to {} threads, not {}", name, kernel_->minThreads,
         kernel_->maxThreads, threads);
  if (sharedBytes > kernel_->maxSharedBytes)
    fail(Status::InvalidValue, "{} may have {} bytes of shared memory, not {}", name,
         kernel_->maxSharedBytes, sharedBytes);
  if (!arguments && !kernel_->parameters.empty())
    fail(Status::InvalidValue, "{} is launched without its arguments", name);

  uniforms_.emplace_back(kBlockSize, threads);
  uniforms_.emplace_back(kGridSize, blocks);
  for (const Operand parameter : kernel_->parameters) {
    uint64_t bits = 0;
    std::memcpy(&bits, *arguments++, parameter.wide ? 8 : 4);
    uniforms_.emplace_back(parameter, bits);
  }
}

void Launch::run(const Memory& memory, std::mt19937& random) const {
  const DefaultFloatMode floatMode;
  std::vector<std::byte> shared(sharedBytes_);
  std::vector<WarpRunner> warps;
  for (unsigned first = 0; first < threads_; first += kWarpSize) {
    warps.emplace_back(*kernel_, first, threads_, memory,
                       Region{kSharedBase, shared.size(), shared.data()});
    for (const auto& [operand, bits] : uniforms_)
      warps.back().set(operand, bits);
  }

  std::vector<unsigned> blocks(blocks_);
  std::iota(blocks.begin(), blocks.end(), 0);
  std::ranges::shuffle(blocks, random);
  for (const unsigned block : blocks) {
    poison(shared.data(), shared.size());
    runBlock(block, warps, random);
  }
}

} // namespace stand_in

#include "loops/gpu/operand_tile.h"

#include <algorithm>
#include <ranges>

namespace nnc::loops::gpu {
namespace {

constexpr int64_t kSlice = ProductSchedule::kSlice;
/// Neighbouring threads copy this many floats in a row: a line of the cache.
constexpr int64_t kLineFloats = 32;
/// Moves the lanes of a group, which read rows that lie four terms apart, to different banks.
constexpr int64_t kBankSkew = 8;

} // namespace

OperandTile::OperandTile(StageKernel& kernel, const ProductSchedule& schedule,
                         const ProductSchedule::Side& side, const Access& start, Index first)
    : kernel_(kernel), builder_(kernel.builder()), schedule_(schedule), side_(side),
      walk_(builder_, side.axes, kernel.anchor()->domain()), start_(start),
      first_(std::move(first)) {}

Index OperandTile::rowOf(const Index& warp, const Index& group, const Index& slot) const {
  // Where rows are neighbours in memory, a lane holds a run of them.
  const int64_t run = side_.isTermMajor ? 1 : std::min(Gpu::kWidestAccess, rowsPerLane());
  IndexSpace& space = builder_.space();
  return warp * side_.perWarp + (space.quotient(slot, run) * kGroups + group) * run +
         space.remainder(slot, run);
}

Access OperandTile::placeOf(const Index& stage, const Index& term, const Index& row) const {
  IndexSpace& space = builder_.space();
  const Index inSlice = space.remainder(term, kSlice);
  const Index offset =
      side_.isTermMajor
          ? row * kSlice + inSlice
          : inSlice * side_.tile() + space.quotient(inSlice, kTermsPerLane) * kBankSkew + row;
  return {start_.buffer, start_.offset + stage * schedule_.floatsPerStage() +
                             space.quotient(term, kSlice) * side_.floatsPerSlice() + offset};
}

OperandTile::Source OperandTile::locate(const Point& point) const {
  const Value product = kernel_.anchor();
  const Value operand = product->operands[side_.operand];
  const Point read = operandPoint(builder_.space(), product, side_.operand, point);
  Source source{kernel_.buffers().access(operand, read)};
  const std::vector<Layout::Margin> overhang = overhangOf(product, side_.operand);
  for (size_t axis = 0; axis < read.size(); ++axis) {
    if (overhang[axis] != Layout::Margin{})
      source.inBounds.push_back({read[axis], {0, plannedShape(operand)[axis] - 1}});
    if (overhang[axis].after > 0 && !operand->shape[axis].isFixed())
      source.inBounds.push_back(builder_.before(read[axis], builder_.extent(operand->shape[axis])));
  }
  return source;
}

/// How many neighbours are always side by side in memory, aligned, and all there or all missing.
int64_t OperandTile::widestCopy(const Point& point, const Walk& terms) const {
  IndexSpace& space = builder_.space();
  const Walk& along = side_.isTermMajor ? terms : walk_;
  const Walk& across = side_.isTermMajor ? walk_ : terms;
  const Point line = across.at(point, space.freeVariable({0, across.planned() - 1}));
  const int64_t aligned =
      kernel_.alignmentOf(kernel_.anchor()->operands[side_.operand]) / bytesOf(DType::F32);
  int64_t width = std::min(along.widestRun(), aligned);
  for (; width > 1; width /= 2) {
    const Index start = space.freeVariable({0, along.planned() / width - 1}) * width;
    const Source first = locate(along.at(line, start));
    const auto follows = [&](int64_t i) {
      const Source next = locate(along.at(line, start + i));
      return next.access.offset == first.access.offset + i && next.inBounds == first.inBounds;
    };
    if (commonFactorOf(first.access.offset) % width == 0 &&
        std::ranges::all_of(std::views::iota(int64_t{1}, width), follows))
      break;
  }
  return width;
}

void OperandTile::fetch(const Point& point, const Walk& terms, const Index& firstTerm,
                        const Index& stage) {
  IndexSpace& space = builder_.space();
  const int64_t width = widestCopy(point, terms);
  const int64_t lineLength = side_.isTermMajor ? schedule_.termsPerStage() : side_.tile();
  const int64_t lines = side_.isTermMajor ? side_.tile() : schedule_.termsPerStage();
  const int64_t threadsPerLine = std::min(lineLength, kLineFloats) / width;
  const int64_t linesAtOnce = schedule_.threads() / threadsPerLine;
  const Index ownLine = space.quotient(kernel_.thread(), threadsPerLine);
  const Index ownPiece = space.remainder(kernel_.thread(), threadsPerLine);

  const auto copy = [&](const Index& line, const Index& position) {
    const Index& term = side_.isTermMajor ? position : line;
    const Index& row = side_.isTermMajor ? line : position;
    Source source = locate(terms.at(walk_.at(point, first_ + row), firstTerm + term));
    builder_.copyAsync(
        placeOf(stage, term, row), source.access, width,
        joined(source.inBounds, {walk_.has(first_ + row), terms.has(firstTerm + term)}));
  };
  builder_.ifWithin(ownLine, {0, lines - 1}, [&] {
    for (int64_t line = 0; line < lines; line += linesAtOnce)
      for (int64_t position = 0; position < lineLength; position += threadsPerLine * width)
        copy(ownLine + line, ownPiece * width + position);
  });
}

std::vector<Register> OperandTile::load(const Index& stage, const Index& slice, const Index& lane,
                                        const Index& row) {
  std::vector<Register> values;
  values.reserve(kTermsPerLane);
  for (int64_t i = 0; i < kTermsPerLane; ++i)
    values.push_back(
        builder_.load(placeOf(stage, slice * kSlice + lane * kTermsPerLane + i, row), false));
  return values;
}

} // namespace nnc::loops::gpu

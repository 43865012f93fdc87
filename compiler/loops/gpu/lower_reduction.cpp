#include "loops/gpu/lower_reduction.h"

#include "loops/vector_math.h"

namespace nnc::loops::gpu {
namespace {

/// Each level of the tree that joins the sums of a block's threads joins this many.
constexpr int64_t kTreeRadix = 8;

/// Combines the total for a result with its term at a position.
using AddTerm = std::function<Register(const Point& result, const Index& term, Register total)>;

class ReductionKernel {
public:
  ReductionKernel(StageKernel& kernel, const ReductionSchedule& schedule)
      : kernel_(kernel), builder_(kernel.builder()), schedule_(schedule),
        results_(builder_, schedule.results, kernel.root()->shape) {
    const int64_t runs = results_.planned() / schedule.resultsPerThread;
    const Point block =
        kernel.launchBlocks({schedule.parts, ceilDiv(runs, schedule.resultThreads)});
    part_ = block[0];
    firstRun_ = block[1] * schedule.resultThreads;
    const size_t termDigit = schedule.threadsFollowTerms ? 1 : 0;
    Dims threads(2, schedule.resultThreads);
    threads[termDigit] = schedule.termThreads;
    const Point thread = kernel.launchThreads(threads);
    termThread_ = thread[termDigit];
    resultThread_ = thread[1 - termDigit];
  }

  void emit(const Walk& terms, const AddTerm& add) {
    const int64_t length = schedule_.resultsPerThread;
    builder_.ifAll({results_.has(firstRun_, length)}, [&] {
      const Index own = firstRun_ + resultThread_;
      const Index first = results_.clamped(own, length) * length;
      StageKernel::Run run{.guards = {results_.has(own, length), {termThread_, {0, 0}}}};
      for (int64_t i = 0; i < length; ++i)
        run.points.push_back(results_.at(Point(kernel_.root()->rank()), first + i));
      if (kernel_.anchor())
        run.sums = joinThreads(sumOwnTerms(run.points, terms, add));
      kernel_.deliver({run}, part_);
    });
  }

private:
  std::vector<Register> sumOwnTerms(const std::vector<Point>& points, const Walk& terms,
                                    const AddTerm& add) {
    const Value anchor = kernel_.anchor();
    const int64_t length = schedule_.termsPerRun;
    const int64_t runs = schedule_.runsPerIteration;
    const int64_t iterations =
        ceilDiv(terms.planned() / length, schedule_.parts * runs * schedule_.termThreads);
    const auto addRun = [&](const Index& run, std::vector<Register>& totals) {
      const Index first = terms.clamped(run, length) * length;
      for (size_t i = 0; i < points.size(); ++i) {
        Register total = totals[i];
        for (int64_t term = 0; term < length; ++term)
          total = add(points[i], first + term, total);
        totals[i] = builder_.select(terms.has(run, length), total, totals[i]);
      }
    };
    const Register neutral = builder_.constant(anchor->outsideValue(), anchor->dtype);
    return iterate(kernel_, iterations, std::vector(points.size(), neutral),
                   [&](const Index& iteration, std::vector<Register> totals) {
                     const Index first = (part_ * iterations + iteration) * runs;
                     for (int64_t i = 0; i < runs; ++i)
                       addRun((first + i) * schedule_.termThreads + termThread_, totals);
                     return totals;
                   });
  }

  /// Leaves the whole sums in the first of the threads that share them.
  std::vector<Register> joinThreads(std::vector<Register> sums) {
    const Value anchor = kernel_.anchor();
    const int64_t length = std::ssize(sums);
    for (int64_t live = schedule_.termThreads; live > 1;) {
      const size_t shared = kernel_.addSharedBuffer(
          anchor->dtype, live * schedule_.resultThreads * length * bytesOf(anchor->dtype));
      const auto place = [&](const Index& thread, int64_t i) {
        const Index slot = schedule_.threadsFollowTerms
                               ? resultThread_ * live + thread
                               : thread * schedule_.resultThreads + resultThread_;
        return Access{shared, slot * length + i};
      };
      builder_.ifWithin(termThread_, {0, live - 1}, [&] {
        for (int64_t i = 0; i < length; ++i)
          builder_.store(place(termThread_, i), sums[i]);
      });
      builder_.barrier();
      const int64_t next = ceilDiv(live, kTreeRadix);
      const Index first = builder_.space().remainder(termThread_, next);
      for (int64_t i = 0; i < length; ++i) {
        sums[i] = builder_.load(place(first, i), false);
        for (int64_t other = next; other < live; other += next)
          sums[i] = builder_.compute(opcodeOf(anchor->combiner),
                                     {sums[i], builder_.load(place(first + other, i), false)});
      }
      live = next;
    }
    return sums;
  }

  StageKernel& kernel_;
  KernelBuilder& builder_;
  const ReductionSchedule& schedule_;
  Walk results_;
  Index part_;
  Index firstRun_;
  Index resultThread_;
  Index termThread_;
};

} // namespace

Register addTerm(StageKernel& kernel, const Point& point, Register total) {
  const Value anchor = kernel.anchor();
  const Register first = kernel.evaluator().operandAt(anchor, 0, point);
  if (anchor->op != Op::Contract)
    return kernel.builder().compute(opcodeOf(anchor->combiner), {total, first});
  const Register second = kernel.evaluator().operandAt(anchor, 1, point);
  return kernel.builder().compute(Opcode::MulAdd, {first, second, total});
}

void lowerReduction(StageKernel& kernel, const ReductionSchedule& schedule) {
  const Shape domain = kernel.anchor() ? kernel.anchor()->domain() : Shape();
  const Walk terms(kernel.builder(), schedule.terms, domain);
  ReductionKernel(kernel, schedule)
      .emit(terms, [&](Point point, const Index& term, Register total) {
        point.resize(domain.size());
        return addTerm(kernel, terms.at(point, term), total);
      });
}

void lowerFinish(StageKernel& kernel, const ReductionSchedule& schedule, int64_t parts) {
  KernelBuilder& builder = kernel.builder();
  ReductionKernel(kernel, schedule)
      .emit(Walk(builder, {0}, {parts}),
            [&](const Point& point, const Index& part, Register total) {
              return builder.compute(opcodeOf(kernel.anchor()->combiner),
                                     {total, builder.load(kernel.partOf(part, point), false)});
            });
}

} // namespace nnc::loops::gpu

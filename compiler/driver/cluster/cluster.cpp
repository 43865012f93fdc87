#include "driver/cluster/cluster.h"

#include "runtime/cpu_count.h"
#include "support/error.h"

#include <nnc/nnc.hpp>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>

namespace nnc {
namespace {

/// Open MPI's launcher sets the first; others, such as Slurm's, set one of the rest.
bool startedByLauncher() {
  return std::ranges::any_of(std::array{"OMPI_COMM_WORLD_SIZE", "PMIX_RANK", "PMI_SIZE"},
                             [](const char* name) { return std::getenv(name) != nullptr; });
}

std::exception_ptr failureOf(const std::function<void()>& work) {
  try {
    work();
    return nullptr;
  } catch (...) {
    return std::current_exception();
  }
}

std::pair<int, std::string> codeAndMessage(const std::exception_ptr& failure) {
  try {
    std::rethrow_exception(failure);
  } catch (const Error& error) {
    return {error.code(), error.what()};
  } catch (const std::exception& error) {
    return {NNC_ERROR_SYSTEM, error.what()};
  }
}

} // namespace

std::vector<size_t> Share::pickFrom(std::span<const size_t> samples) const {
  std::vector<size_t> picked;
  picked.reserve(samples.size() / total * count);
  for (size_t start = 0; start < samples.size(); start += total)
    std::ranges::copy(samples.subspan(start + first, count), std::back_inserter(picked));
  return picked;
}

Cluster::Cluster() : transport_(startedByLauncher() ? connectRanks() : nullptr) {
  // Under another MPI's launcher, each process takes itself for the only one.
  if (const char* started = std::getenv("PMI_SIZE");
      started != nullptr && started != std::to_string(size()))
    fail("the launcher started {} processes, but MPI sees {}; use the mpirun of the MPI that nnc "
         "was built with",
         started, size());
}

int Cluster::threadsPerRank() const {
  if (!transport_)
    return 0;
  // A launcher starts its ranks in its own control group, so they share one quota.
  const int cores =
      std::min(transport_->coresOnThisMachine(), runtime::cgroupCoreLimit().value_or(INT_MAX));
  return std::clamp(cores / transport_->ranksOnThisMachine(), 1, runtime::usableCores());
}

Share Cluster::shareOf(size_t total, size_t fewest) const {
  const size_t busy = std::clamp<size_t>(total / fewest, 1, size());
  const auto start = [&](size_t index) {
    return std::min(total, index * (total / busy) + std::min(index, total % busy));
  };
  return {start(rank()), start(rank() + 1) - start(rank()), total};
}

size_t Cluster::largestShare(size_t batch, size_t fewest) const {
  return std::max((batch + size() - 1) / size(), std::min(batch, 2 * fewest - 1));
}

void Cluster::run(const std::function<void()>& work) {
  // If another rank exited with an error, the launcher might kill the leader before it has spoken.
  if (const auto failure = failureOf([&] { together(work); }); failure && leads())
    std::rethrow_exception(failure);
}

void Cluster::together(const std::function<void()>& work) {
  meet(0, failureOf(work));
}

int Cluster::meet(int signal, const std::exception_ptr& failure) {
  if (transport() == nullptr || hasFailed_) {
    if (failure)
      std::rethrow_exception(failure);
    return signal;
  }
  // Counting down makes the maximum pick the first rank that failed.
  std::array news{signal, failure ? size() - rank() : 0};
  transport_->maximum(news);
  if (news[1] != 0)
    spreadFailure(size() - news[1], failure);
  return news[0];
}

void Cluster::spreadFailure(int culprit, const std::exception_ptr& failure) {
  hasFailed_ = true;
  auto [code, message] = failure ? codeAndMessage(failure) : std::pair<int, std::string>();
  transport_->broadcast(std::as_writable_bytes(std::span(&code, 1)), culprit);
  message = textOf(culprit, message);
  if (rank() == culprit)
    std::rethrow_exception(failure);
  throw Error(code, fmt::format("on rank {}, {}", culprit, message));
}

std::string Cluster::textOf(int from, std::string text) {
  size_t length = text.size();
  transport_->broadcast(std::as_writable_bytes(std::span(&length, 1)), from);
  text.resize(length);
  transport_->broadcast(std::as_writable_bytes(std::span(text)), from);
  return text;
}

void Cluster::sum(std::span<double> values) {
  meet();
  if (transport_)
    transport_->sum(values);
}

void Cluster::copyFromLeader(std::span<float> values) {
  meet();
  if (transport_)
    transport_->broadcast(std::as_writable_bytes(values), 0);
}

bool Cluster::matchesLeader(const std::string& text) {
  meet();
  return !transport_ || textOf(0, text) == text;
}

} // namespace nnc

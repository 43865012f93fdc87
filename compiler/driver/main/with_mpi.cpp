#include "driver/cluster/transport.h"

#include <algorithm>
#include <climits>
#include <cstring>
#include <mpi.h>
#include <sched.h>
#include <vector>

namespace nnc {
namespace {

int countOf(const auto& values) {
  return static_cast<int>(values.size());
}

/// No call's result is checked, because by default MPI ends the whole job when one fails.
class MpiTransport final : public Transport {
public:
  MpiTransport() {
    // The pool's and the loader's threads make no MPI calls.
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &size_);
    MPI_Comm machine = MPI_COMM_NULL;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Comm_size(machine, &ranksOnThisMachine_);
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
      std::memset(&allowed, 0xff, sizeof allowed);
    MPI_Allreduce(MPI_IN_PLACE, &allowed, sizeof allowed, MPI_BYTE, MPI_BOR, machine);
    coresOnThisMachine_ = CPU_COUNT(&allowed);
    MPI_Comm_rank(machine, &rankOnThisMachine_);
    MPI_Comm_free(&machine);
  }
  MpiTransport(const MpiTransport&) = delete;
  MpiTransport& operator=(const MpiTransport&) = delete;
  ~MpiTransport() override { MPI_Finalize(); }

  int rank() const override { return rank_; }
  int size() const override { return size_; }
  int ranksOnThisMachine() const override { return ranksOnThisMachine_; }
  int coresOnThisMachine() const override { return coresOnThisMachine_; }
  int rankOnThisMachine() const override { return rankOnThisMachine_; }

  void broadcast(std::span<std::byte> bytes, int from) override {
    while (!bytes.empty()) {
      const std::span piece = bytes.first(std::min<size_t>(bytes.size(), INT_MAX));
      MPI_Bcast(piece.data(), countOf(piece), MPI_BYTE, from, MPI_COMM_WORLD);
      bytes = bytes.subspan(piece.size());
    }
  }

  void maximum(std::span<int> values) override {
    MPI_Allreduce(MPI_IN_PLACE, values.data(), countOf(values), MPI_INT, MPI_MAX, MPI_COMM_WORLD);
  }

  void sum(std::span<double> values) override {
    MPI_Allreduce(MPI_IN_PLACE, values.data(), countOf(values), MPI_DOUBLE, MPI_SUM,
                  MPI_COMM_WORLD);
  }

  void startSum(std::span<float> values) override {
    MPI_Iallreduce(MPI_IN_PLACE, values.data(), countOf(values), MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD,
                   &started_.emplace_back());
  }

  void poll() override {
    int done = 0;
    MPI_Testall(countOf(started_), started_.data(), &done, MPI_STATUSES_IGNORE);
  }

  void finishSums() override {
    MPI_Waitall(countOf(started_), started_.data(), MPI_STATUSES_IGNORE);
    started_.clear();
  }

private:
  int rank_ = 0;
  int size_ = 1;
  int ranksOnThisMachine_ = 1;
  int coresOnThisMachine_ = 1;
  int rankOnThisMachine_ = 0;
  std::vector<MPI_Request> started_;
};

} // namespace

std::unique_ptr<Transport> connectRanks() {
  return std::make_unique<MpiTransport>();
}

} // namespace nnc

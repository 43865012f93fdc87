#pragma once

#include <cstddef>
#include <cstdint>

/// How the learning rate changes, and when training ends.
namespace nnc {

enum class RateSchedule { Constant, Step, Cosine };

/// What the learning rate is multiplied by in `epoch`, counted from 0, of `epochs`.
double rateFactor(RateSchedule schedule, int64_t epoch, int64_t epochs);

/// How closely a loss is watched. A small model's steps cost next to nothing and its optimum is
/// worth reaching exactly, so it gets longer rounds and a finer tolerance than a large one.
struct Patience {
  Patience(size_t parameters, size_t stepsPerEpoch);

  int64_t epochsPerRound;
  /// The share by which a loss must fall to count as better.
  double tolerance;
};

/// Paces a run that has no set length. It judges the loss a round of epochs at a time, lowers the
/// learning rate whenever the loss stops improving, and ends the run after several such plateaus.
struct PlateauWatch {
  static constexpr int kMaxRounds = 1000;

  void addEpoch(double loss, const Patience& patience);

  double rateFactor() const;
  bool converged() const;
  bool finished() const { return converged() || rounds >= kMaxRounds; }

  int64_t epochsInRound = 0;
  double lossSumInRound = 0;
  int rounds = 0;
  /// Since the last improvement or plateau.
  int staleRounds = 0;
  int plateaus = 0;
  double firstLoss = 0;
  double bestLoss = 0;
};

} // namespace nnc

#pragma once

#include <string>
#include <vector>

namespace nnc {

/// A weights file, and the checkpoint beside it.
struct SavedRun {
  std::string weights;

  std::string checkpoint() const { return weights + ".checkpoint"; }
  /// Where the weights go when useless ones replace them.
  std::string previous() const { return weights + ".previous"; }
  bool operator==(const SavedRun&) const = default;
};

/// Where a run saves. It leaves what an earlier run wrote alone until it has succeeded itself.
struct RunFiles {
  /// Looks at what exists now. `resume` asks to go on from a checkpoint, if there is one.
  RunFiles(const std::string& weights, bool resume);

  /// Every file that the run may write, but the weights of `result`.
  std::vector<std::string> sideFiles() const;
  /// For when `result` is about to get useless weights. Copies an earlier run's to
  /// `result.previous()`, unless they are useless too and would replace better ones there. Returns
  /// whether that file now has weights from an earlier run.
  bool keepPrevious() const;
  /// For when `result` has been written.
  void removeProgress() const;

  /// Written when the run has succeeded.
  SavedRun result;
  /// Written until then: `result` itself, unless that would replace another run's.
  SavedRun progress;
  /// Whether the run goes on from the checkpoint of `progress`.
  bool resumes = false;
};

} // namespace nnc

#include "driver/training/run_files.h"

#include "driver/output_file.h"
#include "driver/training/run_state.h"

#include <filesystem>

namespace nnc {
namespace {

/// A path that cannot be looked at counts as missing; writing it will say why.
bool exists(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored);
}

bool isKnownToBeUseless(const SavedRun& run) {
  try {
    return SavedState(run.checkpoint()).run.isUseless;
  } catch (const std::runtime_error&) {
    return false;
  }
}

} // namespace

RunFiles::RunFiles(const std::string& weights, bool resume) : result{weights}, progress{weights} {
  const SavedRun partial{weights + ".partial"};
  const bool hasPartial = exists(partial.checkpoint());
  resumes = resume && (hasPartial || exists(result.checkpoint()));
  if (hasPartial || (!resumes && (exists(result.weights) || exists(result.checkpoint()))))
    progress = partial;
}

std::vector<std::string> RunFiles::sideFiles() const {
  if (progress == result)
    return {result.checkpoint()};
  return {result.checkpoint(), progress.weights, progress.checkpoint()};
}

bool RunFiles::keepPrevious() const {
  if (progress == result || !exists(result.weights))
    return false;
  if (!exists(result.previous()) || !isKnownToBeUseless(result))
    writeFile(result.previous(), runtime::MappedFile(result.weights).bytes());
  return true;
}

void RunFiles::removeProgress() const {
  if (progress == result)
    return;
  std::filesystem::remove(progress.weights);
  std::filesystem::remove(progress.checkpoint());
}

} // namespace nnc

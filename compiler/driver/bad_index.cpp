#include "driver/bad_index.h"

#include "support/error.h"

#include <nnc/nnc.hpp>

namespace nnc {

void blamingSamples(const data::Dataset& data, size_t first,
                    llvm::function_ref<void(const nnc_any_batch&)> infer,
                    llvm::function_ref<void()> work) {
  try {
    work();
  } catch (const Error& error) {
    data::Batch batch;
    for (size_t sample = first; error.code() == NNC_ERROR_INDEX && sample < data.size(); ++sample) {
      data.read({&sample, 1}, batch);
      try {
        infer(batch.view());
      } catch (const Error& own) {
        if (own.code() == NNC_ERROR_INDEX)
          fail("{}: {}", data.origin(sample), own.what());
      }
    }
    throw;
  }
}

} // namespace nnc

#include "data/npy.h"

#include "array.h"
#include "target.h"

#include <nnc/nnc.hpp>

namespace nnc::fuzz {

bool accepts(std::string_view bytes) {
  try {
    const data::File file = data::openFile(scratchFile("samples.npy", bytes));
    if (file.format != data::Format::Npy)
      return false;
    readSamples(data::parseNpy(file));
    return true;
  } catch (const Error&) {
    return false;
  }
}

} // namespace nnc::fuzz

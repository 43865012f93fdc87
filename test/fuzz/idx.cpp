#include "data/idx.h"

#include "array.h"
#include "target.h"

#include <nnc/nnc.hpp>

namespace nnc::fuzz {

bool accepts(std::string_view bytes) {
  try {
    const data::File file = data::openFile(scratchFile("images-ubyte", bytes));
    if (file.format != data::Format::Idx)
      return false;
    readSamples(data::parseIdx(file));
    return true;
  } catch (const Error&) {
    return false;
  }
}

} // namespace nnc::fuzz

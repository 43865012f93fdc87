#include "data/source.h"

#include "data/elements.h"
#include "data/error.h"
#include "runtime/tensors.h"

#include <cmath>
#include <vector>

namespace nnc::data {

void Source::readTyped(size_t row, const nnc_tensor& tensor, void* elements) const {
  constexpr float kFirstInexactInteger = 0x1p24F;
  std::vector<float> values(tensor.size);
  read(row, values.data());
  for (size_t i = 0; i < values.size(); ++i) {
    store(row, tensor, values[i], elements, i);
    if (!isFloat(tensor.type) && std::abs(values[i]) >= kFirstInexactInteger)
      fail("{}: integers of {:.0f} and more are read exactly only from .npy files", origin(row),
           kFirstInexactInteger);
  }
}

void Source::store(size_t row, const nnc_tensor& tensor, long double value, void* elements,
                   size_t position) const {
  if (!storeElement(tensor.type, value, elements, position))
    fail("{}: '{}' is {}, which cannot hold {}", origin(row), tensor.name,
         runtime::elementType(tensor.type).name, static_cast<double>(value));
}

} // namespace nnc::data

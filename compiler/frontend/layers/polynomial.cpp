#include "frontend/layers/polynomial.h"

#include "graph/build.h"
#include "support/error.h"

#include <utility>

namespace nnc {

Value powers(Value x, int64_t degree) {
  std::vector<Value> terms = {x};
  while (std::ssize(terms) < degree)
    terms.push_back(terms.back() * x);
  return concat(terms, 1);
}

Value monomials(Value x, int64_t degree) {
  constexpr int64_t kMaxFeatures = 128;
  if (x->rank() < 2 || !isAlwaysAtMost(x->shape[1], kMaxFeatures))
    fail("cross terms need from 1 to {} features along axis 1, but the input is {}", kMaxFeatures,
         toString(x->shape));
  std::vector<Value> terms = {x};
  // For each feature, how many terms of the latest degree have it as their first factor.
  Dims led(x->shape[1].fixed(), 1);
  while (std::ssize(terms) < degree) {
    const Value lower = terms.back();
    std::vector<Value> products;
    int64_t start = 0;
    for (int64_t feature = 0; feature < std::ssize(led); ++feature) {
      const int64_t count = lower->shape[1].fixed() - start;
      products.push_back(slice(x, 1, feature, 1) * slice(lower, 1, start, count));
      start += std::exchange(led[feature], count);
    }
    terms.push_back(concat(products, 1));
  }
  return concat(terms, 1);
}

} // namespace nnc

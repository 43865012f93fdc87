#include "frontend/onnx/faults.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

namespace nnc::onnx {
namespace {

constexpr size_t kMaxKinds = 50;
constexpr size_t kMaxPlacesShown = 5;

} // namespace

std::string printable(const std::string& text) {
  const std::string quoted = fmt::format("{:?}", text);
  return quoted.substr(1, quoted.size() - 2);
}

void Faults::add(const std::string& fault, std::string place) {
  const auto entry = std::ranges::find(entries_, fault, &Entry::fault);
  if (entry != entries_.end())
    entry->places.push_back(std::move(place));
  else if (!isFull())
    entries_.push_back({fault, {std::move(place)}});
}

bool Faults::isFull() const {
  return entries_.size() == kMaxKinds;
}

std::string Faults::lines() const {
  std::string lines;
  for (const auto& [fault, places] : entries_) {
    const auto shown = std::span(places).first(std::min(places.size(), kMaxPlacesShown));
    const size_t more = places.size() - shown.size();
    lines += fmt::format("\n  {} ({}{})", fault, fmt::join(shown, ", "),
                         more == 0 ? "" : fmt::format(" and {} more", more));
  }
  return isFull() ? lines + "\n  and perhaps more" : lines;
}

} // namespace nnc::onnx

#include "graph/parser.h"
#include "graph/printer.h"
#include "model.h"
#include "target.h"

#include <sstream>

namespace nnc::fuzz {
namespace {

std::string printed(const Graph& graph) {
  std::ostringstream text;
  print(text, graph);
  return text.str();
}

} // namespace

bool accepts(std::string_view bytes) {
  const std::optional<Graph> graph = loaded(scratchFile("model.nnir", bytes));
  if (!graph)
    return false;
  const std::string text = printed(*graph);
  ensure(printed(parseGraph(text)) == text, "a printed graph reads back the same");
  return true;
}

} // namespace nnc::fuzz

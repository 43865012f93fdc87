#pragma once

#include "frontend/net/library.h"
#include "frontend/net/names.h"
#include "graph/growth_guard.h"

namespace nnc::net {

/// The variables of one body, which also sees those of the body around it.
struct Variables {
  const Variables* outer = nullptr;
  std::map<std::string_view, Datum> values;

  /// Null if there is none.
  const Datum* find(std::string_view name) const;
};

/// Runs syntax trees. Whatever concerns numbers happens now; whatever concerns tensors becomes
/// nodes of a graph. Each error points at the innermost expression that the user wrote.
class Expander {
public:
  /// `blocks` are the user's own. Origins give lines of `model`, which may be null.
  Expander(Graph& graph, const Library& blocks, const Source* model, ApplyModel applyModel = {});

  Datum run(const ast::Body& body, Variables& variables);
  Given evaluate(std::string_view purpose, const ast::Expr& expression, const Variables& variables);
  /// An argument without a name gets an empty one.
  Given evaluate(const ast::Binding& argument, const Variables& variables);
  Datum invoke(const Callable& callee, std::vector<Given> arguments);
  /// One of the user's blocks, or null.
  const Callable* findBlock(std::string_view name) const { return blocks_.find(name); }
  /// Makes what the user wrote at `span` the origin of the nodes that follow.
  void setOrigin(std::string_view kind, const Span& span);

private:
  /// A call with a label, by which it can be made again on another input.
  struct LabelledCall {
    const Callable* callee;
    std::vector<Given> arguments;
  };

  Datum evaluate(const ast::Expr& expression, const Variables& variables);
  Datum valueOf(const ast::Number& number, const Span& span, const Variables& variables);
  Datum valueOf(const ast::String& string, const Span& span, const Variables& variables);
  Datum valueOf(const ast::Name& name, const Span& span, const Variables& variables);
  Datum valueOf(const ast::List& list, const Span& span, const Variables& variables);
  Datum valueOf(const ast::Tuple& tuple, const Span& span, const Variables& variables);
  Datum valueOf(const ast::Unary& unary, const Span& span, const Variables& variables);
  Datum valueOf(const ast::Binary& binary, const Span& span, const Variables& variables);
  Datum valueOf(const ast::ShapeOf& shape, const Span& span, const Variables& variables);
  Datum valueOf(const ast::Index& index, const Span& span, const Variables& variables);
  Datum valueOf(const ast::If& choice, const Span& span, const Variables& variables);
  Datum valueOf(const ast::Call& node, const Span& span, const Variables& variables);
  Datum valueOf(const ast::Repeat& repeat, const Span& span, const Variables& variables);
  Datum valueOf(const ast::Pipeline& pipeline, const Span& span, const Variables& variables);

  Datum pipe(Datum input, const ast::Stages& stages, const Variables& variables);
  Datum repeat(Datum input, const ast::Repeat& repeat, const Span& span,
               const Variables& variables);
  /// `label` may be empty, and `piped` precedes its arguments.
  Datum call(const ast::Call& call, const Span& span, std::string_view label,
             std::optional<Datum> piped, const Variables& variables);
  /// Applies the layer that is labelled `name` to another input, with the same parameters.
  Datum callAgain(const std::string& name, std::vector<Given> input, const Span& span);
  Value declare(const std::string& key, Shape shape, Parameter parameter);
  Datum invokeAt(const Callable& callee, std::vector<Given> arguments, const Span& span);
  Datum invokeUsersBlock(const Callable& block, std::vector<Given> arguments, const Span& span);
  Datum runBlock(const Callable& block, const std::vector<Given>& arguments);
  /// Matches arguments to parameters, and fills in defaults.
  std::vector<Given> bind(const Callable& callee, std::vector<Given> arguments);
  const Callable* find(const Span& name) const;
  /// Closes the innermost scope of names, whose layer gave `value`.
  void leaveLayer(const Datum& value, const Span& span);
  /// Refuses a value that the user computed from several samples, or along the batch axis.
  void checkSamplesApart(const Datum& value);
  /// Counts work against the limits on expansion.
  void spend(int64_t steps);

  Graph& graph_;
  const Library& blocks_;
  const Source* model_;
  ApplyModel applyModel_;
  Names names_;
  /// By their full names.
  std::map<std::string, LabelledCall> labelledCalls_;
  std::map<std::string, Value> parameters_;
  bool isCallingAgain_ = false;
  /// What the user's innermost call is named if it has parameters.
  std::string layerName_;
  std::vector<const Callable*> activeBlocks_;
  GrowthGuard growth_;
  size_t conditionsChecked_ = 0;
  int64_t steps_ = 0;
  int depth_ = 0;
};

} // namespace nnc::net

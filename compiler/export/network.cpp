#include "export/network.h"

#include "support/error.h"

#include <algorithm>

namespace nnc::exporting {

/// Computes an extent with nodes, on what Shape says of the inputs.
struct Network::SizeArithmetic {
  struct Term {
    Extent extent;
    /// Null if the extent is fixed.
    Tensor tensor = nullptr;
  };

  Term number(int64_t value) const { return {value}; }

  Term size(const std::string& name) const {
    const Extent extent = Extent::ofSize(name);
    Tensor& known = network.extents_[toString(extent)];
    for (size_t i = 0; known == nullptr && i < network.operators_.size(); ++i) {
      const Operator& input = network.operators_[i];
      const int64_t axis = std::ranges::find(input.shape, extent) - input.shape.begin();
      if (input.kind == Operator::Kind::Input && axis < std::ssize(input.shape))
        known = node("Shape", {&input}, {1}, {{"start", axis}, {"end", axis + 1}}, DType::I64);
    }
    if (known == nullptr)
      fail("ONNX must read the size '{}' from an input's shape, but none has it as an axis", name);
    return {extent, known};
  }

  Term add(const Term& a, const Term& b) const {
    return a.extent == 0 ? b : apply("Add", a, b, a.extent + b.extent);
  }
  Term multiply(const Term& a, const Term& b) const {
    return a.extent == 1 ? b : apply("Mul", a, b, a.extent * b.extent);
  }
  Term negativePart(const Term& a) const { return apply("Min", a, {0}, minOf(a.extent, 0)); }

  /// ONNX divides towards zero.
  Term floorDiv(Term a, int64_t divisor) const {
    using nnc::floorDiv;
    const Extent quotient = floorDiv(a.extent, divisor);
    if (!network.isAtMost(0, a.extent))
      a = apply("Sub", a, apply("Mod", a, {divisor}, a.extent - quotient * divisor),
                quotient * divisor);
    return apply("Div", a, {divisor}, quotient);
  }

  Term apply(const char* type, const Term& a, const Term& b, const Extent& result) const {
    return {result, node(type, {tensorOf(a), tensorOf(b)}, {1})};
  }
  Tensor tensorOf(const Term& term) const {
    return term.tensor != nullptr ? term.tensor : network.vector({term.extent});
  }

  Network& network;
};

Network::Network(std::string name, int64_t opset, std::vector<Extent> conditions)
    : name(std::move(name)), opset(opset), conditions_(std::move(conditions)) {}

Tensor Network::add(Operator op) {
  op.network = this;
  op.id = operators_.size();
  if (op.kind == Operator::Kind::Node)
    op.name = layer;
  for (const Tensor input : op.inputs)
    if (input != nullptr && input->loop != nullptr)
      op.loop = input->loop;
  Operator& added = operators_.emplace_back(std::move(op));
  if (added.kind == Operator::Kind::Argument && added.loop == nullptr)
    added.loop = &added;
  return &added;
}

Tensor Network::constant(Shape shape, std::shared_ptr<const Literal> literal) {
  const DType dtype = literal->dtype();
  return add({.type = "Constant",
              .shape = std::move(shape),
              .dtype = dtype,
              .literal = std::move(literal)});
}

Tensor Network::scalar(DType dtype, Number value) {
  return constant({}, std::make_shared<const Literal>(dtype, Elements{value}));
}

Tensor Network::vector(const Shape& extents) {
  if (isFixed(extents)) {
    const Dims dims = fixed(extents);
    return constant({std::ssize(dims)}, std::make_shared<const Literal>(
                                            DType::I64, Elements(dims.begin(), dims.end())));
  }
  std::vector<Tensor> parts;
  for (const Extent& extent : extents)
    parts.push_back(valueOf(extent));
  return parts.size() == 1 ? parts[0]
                           : node("Concat", parts, {std::ssize(parts)}, {{"axis", int64_t{0}}});
}

Tensor Network::scalar(const Extent& extent) {
  return extent.isFixed() ? scalar(DType::I64, extent.fixed())
                          : node("Squeeze", {valueOf(extent)}, {});
}

Tensor Network::valueOf(const Extent& extent) {
  if (extent.isFixed())
    return vector({extent});
  Tensor& known = extents_[toString(extent)];
  if (known == nullptr)
    known = extent.computeWith(SizeArithmetic{*this}).tensor;
  return known;
}

bool Network::isAtMost(const Extent& left, const Extent& right) const {
  const Extent room = right - left;
  const auto implies = [&](const Extent& condition) { return isAlwaysAtMost(condition, room); };
  return implies(0) || (!room.isFixed() && std::ranges::any_of(conditions_, implies));
}

Tensor node(std::string type, std::vector<Tensor> inputs, Shape shape,
            std::vector<Attribute> attributes, std::optional<DType> dtype) {
  constexpr int64_t kFirstOpsetWithAxesAsInput = 18;
  const Tensor first = inputs.front();
  if (type == "ReduceSum" ||
      (type.starts_with("Reduce") && first->network->opset >= kFirstOpsetWithAxesAsInput)) {
    inputs.push_back(first->network->vector(toShape(std::get<Dims>(attributes.back().value))));
    attributes.pop_back();
  }
  return first->network->add({.type = std::move(type),
                              .inputs = std::move(inputs),
                              .attributes = std::move(attributes),
                              .shape = std::move(shape),
                              .dtype = dtype.value_or(first->dtype)});
}

} // namespace nnc::exporting

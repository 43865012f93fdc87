"""Functions, branches and the order of nodes."""

import numpy as np
from harness import assert_refused, check, graph, graph_of, model, node, random, run_tests
from onnx import AttributeProto, helper

ROW = {"x": ["N", 3]}
X = random(2, 3)


def call(function, inputs, outputs, name=None, **attributes):
    return node(function, inputs, outputs, name, domain="local", **attributes)


def referring(inner, attribute, reference):
    inner.attribute.add(name=attribute, ref_attr_name=reference, type=AttributeProto.FLOAT)
    return inner


def define(proto, name, inputs, outputs, nodes, opset=17):
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("local", 1)]
    proto.functions.append(
        helper.make_function("local", name, inputs.split(), outputs.split(), nodes, opsets)
    )
    return proto


def test_nodes_out_of_order():
    nodes = [node("Add", "a b", "y"), node("Exp", "b", "a"), node("Neg", "x", "b")]
    check(model(nodes, ROW), [X], [np.exp(-X) - X])
    cycle = [node("Add", "x a", "y"), node("Neg", "y", "a")]
    assert_refused(model(cycle, ROW), "is used before anything defines it")


def test_nodes_that_no_output_needs_are_left_out():
    check(model([node("Unheard", "x", "z"), node("Neg", "x", "y")], ROW), [X], [-X])


def test_functions_nest_and_pass_attributes_on():
    weight = random(3, 3)
    nodes = [call("Twice", "x w", "y", "block", slope=0.5)]
    proto = model(nodes, ROW, {"w": weight})
    first = referring(call("Dense", "a w", "h", "first"), "leak", "slope")
    define(proto, "Twice", "a w", "b", [first, call("Dense", "h w", "b", "second")])
    leaky = referring(node("LeakyRelu", "h", "b"), "alpha", "leak")
    define(proto, "Dense", "a m", "b", [node("MatMul", "a m", "h", "product"), leaky])

    h = np.maximum(X @ weight, X @ weight * 0.5) @ weight
    check(proto, [X], [np.maximum(h, h * 0.01)])
    printed = graph_of(proto)
    assert printed.count("= param") == 1 and "block/second/product" in printed, printed


def test_the_default_of_an_attribute():
    proto = model([call("Leaky", "x", "y")], ROW)
    define(proto, "Leaky", "a", "b", [referring(node("LeakyRelu", "a", "b"), "alpha", "leak")])
    # As bytes of field 11, because this version of the onnx package may not know it.
    default = helper.make_attribute("leak", 0.25).SerializeToString()
    proto.functions[0].MergeFromString(bytes([11 << 3 | 2, len(default)]) + default)
    check(proto, [X], [np.maximum(X, X / 4)])


def test_a_function_has_its_own_opset_and_optional_inputs():
    x = random(2, 3, 4)
    proto = model([call("Old", "x _ high", "y")], {"x": ["N", 3, 4]}, {"high": 0.1})
    body = [node("Softmax", "a", "h"), node("Clip", "h low high", "b")]
    define(proto, "Old", "a low high", "b", body, opset=11)
    check(proto, [x], [np.minimum(np.exp(x) / np.exp(x).sum((1, 2), keepdims=True), 0.1)])


def test_faults_in_functions():
    proto = model([call("Outer", "x", "y", "block")], ROW)
    define(proto, "Outer", "a", "b", [node("Unheard", "a", "b", "step")])
    assert_refused(proto, 'unsupported operator Unheard (node "block/step")')
    endless = define(model([call("F", "x", "y")], ROW), "F", "a", "b", [call("F", "a", "b")])
    assert_refused(endless, "nest past the limit of 64")


def choice(condition, output, then, otherwise, **initializers):
    """Each branch yields "r"."""
    branches = [graph(nodes, {}, initializers, ["r"]) for nodes in [then, otherwise]]
    return node("If", condition, output, then_branch=branches[0], else_branch=branches[1])


def test_only_the_branch_that_is_taken_is_imported():
    gain = random(3)
    inner = choice("wide", "r", [node("Mul", "h gain", "r")], [node("Unheard", "h", "r")])
    nodes = [
        choice("narrow", "y", [node("Unheard", "x", "r")], [inner], gain=gain),
        node("Shape", "x", "width", start=1),
        node("Less", "two width", "wide"),
        node("Not", "wide", "narrow"),
        node("Neg", "x", "h"),
    ]
    check(model(nodes, ROW, {"two": 2}), [X], [-X * gain])


def test_a_condition_that_is_an_input():
    nodes = [
        node("Equal", "rate usual", "is_usual"),
        choice("is_usual", "y", [node("Neg", "x", "r")], [node("Abs", "x", "r")]),
    ]
    proto = model(nodes, {**ROW, "rate": ("int64", [])}, {"usual": 16000})
    assert_refused(proto, "If: an operand must be known", 'input "rate"; add --set rate=VALUE')
    check(proto, [X], [-X], "--set", "rate=16000")
    check(proto, [X], [abs(X)], "--set", "rate=8000")


run_tests()

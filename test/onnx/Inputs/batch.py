"""Where the batch axis is, and arithmetic on shapes."""

import numpy as np
from harness import assert_refused, check, graph_of, model, node, random, run_tests, stored


def softmax(x, axis):
    powers = np.exp(x.astype(float))
    return powers / powers.sum(axis, keepdims=True)


def batch_size():
    """Defines n as [batch], the way that exporters do. Needs the initializers of INDICES."""
    return [
        node("Shape", "x", "shape"),
        node("Gather", "shape zero", "size"),
        node("Unsqueeze", "size first", "n"),
    ]


INDICES = {"zero": 0, "first": [0], "rest": [-1]}


def test_flatten_through_the_shape():
    nodes = [
        *batch_size(),
        node("Concat", "n rest", "target", axis=0),
        node("Reshape", "x target", "y"),
    ]
    x = random(5, 2, 3)
    check(model(nodes, {"x": ["N", 2, 3]}, INDICES), [x], [x.reshape(5, 6)], "--batch", 2)


def attention(batch):
    """As PyTorch exports it: [seq, batch, d], then [batch*heads, seq, d/heads], [seq*batch, d]."""
    w = random(6, 6)
    nodes = [
        *batch_size(),
        node("Mul", "n heads", "stack"),
        node("Concat", "seq stack rest", "split", axis=0),
        node("Concat", "seq n rest", "whole", axis=0),
        node("Transpose", "x", "tokens", perm=[1, 0, 2]),
        node("MatMul", "tokens w", "projected"),
        node("Reshape", "projected split", "parts"),
        node("Transpose", "parts", "q", perm=[1, 0, 2]),
        node("Transpose", "parts", "k", perm=[1, 2, 0]),
        node("MatMul", "q k", "scores"),
        node("Softmax", "scores", "shares"),
        node("MatMul", "shares q", "mixed"),
        node("Transpose", "mixed", "back", perm=[1, 0, 2]),
        node("Reshape", "back rows", "flat"),
        node("Gemm", "flat w", "out", transB=1),
        node("Reshape", "out whole", "sequence"),
        node("Transpose", "sequence", "y", perm=[1, 0, 2]),
    ]
    values = {**INDICES, "heads": [2], "seq": [4], "rows": [-1, 6], "w": w}
    x = random(3, 4, 6) / 4
    q = (x @ w).reshape(3, 4, 2, 3).transpose(0, 2, 1, 3)
    mixed = softmax(q @ q.transpose(0, 1, 3, 2), -1) @ q
    y = mixed.transpose(0, 2, 1, 3).reshape(3, 4, 6) @ w.T
    check(model(nodes, {"x": [batch, 4, 6]}, values), [x], [y], "--batch", 2)


def test_attention_moves_a_symbolic_batch():
    attention("N")


def test_attention_moves_a_batch_of_one():
    attention(1)


def test_class_token():
    token, x = random(1, 1, 3), random(4, 2, 3)
    nodes = [
        *batch_size(),
        node("Concat", "n rest rest", "wanted", axis=0),
        node("Shape", "wanted", "rank"),
        node("ConstantOfShape", "rank", "ones", value=stored("one", [1])),
        node("Equal", "wanted rest", "open"),
        node("Where", "open ones wanted", "target"),
        node("Expand", "token target", "tokens"),
        node("Concat", "tokens x", "y", axis=1),
    ]
    y = np.concatenate([token.repeat(4, 0), x], 1)
    for batch in ["N", 1]:
        check(model(nodes, {"x": [batch, 2, 3]}, {**INDICES, "token": token}), [x], [y])


def test_as_strided_gathers_from_the_flattened_batch():
    def strided(stride, offsets, last):
        nodes = [
            *batch_size(),
            node("Range", "zero size one", "samples"),
            node("Mul", "samples stride", "starts"),
            node("Unsqueeze", "starts rest", "column"),
            node("Add", "column offsets", "indices"),
            node("Reshape", "x rest", "flat"),
            last,
        ]
        values = {**INDICES, "one": 1, "stride": stride, "offsets": offsets}
        return model(nodes, {"x": ["N", 4]}, values)

    x = random(5, 4)
    gather = node("Gather", "flat indices", "y")
    check(strided(4, [3, 1], gather), [x], [x[:, [3, 1]]], "--batch", 2)
    assert "iota" not in graph_of(strided(4, [3, 1], gather))
    # These reach into other samples.
    check(strided(3, [3, 1], gather), [x], [x.ravel()[np.arange(5)[:, None] * 3 + [3, 1]]])
    check(strided(4, [-1, 1], gather), [x], [x.ravel()[np.arange(5)[:, None] * 4 + [-1, 1]]])


def test_indexing_by_the_position_of_each_sample():
    x, picks = random(5, 4), np.array([[3], [0], [-1], [2], [2]])
    nodes = [
        *batch_size(),
        node("Range", "zero size one", "samples"),
        node("Unsqueeze", "samples rest", "column"),
        node("Concat", "column picks", "points", axis=1),
        node("GatherND", "x points", "y"),
    ]
    proto = model(nodes, {"x": ["N", 4], "picks": ("int64", ["N", 1])}, {**INDICES, "one": 1})
    check(proto, [x, picks], [x[range(5), picks[:, 0]]], "--batch", 2)
    assert "iota" not in graph_of(proto)


def test_a_leading_one_is_the_batch_only_if_the_graph_allows_it():
    assert "batch, 3]" in graph_of(model([node("Relu", "x", "y")], {"x": [1, 3]}))
    column = model([node("Transpose", "x", "y")], {"x": [1, 3]})
    assert "batch, " not in graph_of(column)
    x = random(1, 3)
    check(column, [x], [x.T])


def test_weights_as_run_time_inputs():
    x, w = random(5, 3), random(5, 3, 2)
    proto = model([node("MatMul", "x w", "y")], {"x": ["N", 3], "w": [3, 2]})
    check(proto, [x, w], [np.einsum("ni,nio->no", x, w)], "--batch", 2)


def test_samples_may_mix():
    x = random(5, 4)
    values = {**INDICES, "one": [1], "folded": [4, -1]}
    for nodes, expected in [
        ([node("Softmax", "x", "y", axis=0)], softmax(x, 0)),
        ([node("ReduceMean", "x", "m", axes=[0]), node("Sub", "x m", "y")], x - x.mean(0)),
        ([node("Transpose", "x", "t"), node("MatMul", "x t", "y")], x @ x.T),
        ([node("Transpose", "x", "t"), node("MatMul", "t x", "y")], x.T @ x),
        ([node("Transpose", "x", "y")], x.T),
        ([node("Concat", "x x", "y", axis=0)], np.concatenate([x, x])),
        ([node("Slice", "x first one", "y")], x[:1]),
        ([node("Gather", "x first", "y")], x[:1]),
        ([node("Reshape", "x folded", "y")], x.reshape(4, -1)),
        ([*batch_size(), node("Cast", "n", "count", to=1), node("Div", "x count", "y")], x / 5),
    ]:
        check(model(nodes, {"x": ["N", 4]}, values), [x], [expected])


def test_a_model_for_one_number_of_samples():
    x, column = random(4, 3), random(4, 1)
    proto = model([node("Add", "x column", "y")], {"x": ["N", 3]}, {"column": column})
    assert_refused(proto, "[batch, 3]", "[4, 1]")
    check(proto, [x], [x + column], "--shape", "x=4,3")


def test_the_shape_option():
    proto = model([node("Neg", "x", "y")], {"x": ["N", 2, "width"]})
    assert_refused(proto, "the model has [N, 2, width]", options=["--shape", "x=1,3,5"])
    assert_refused(proto, 'the model\'s inputs are "x"', options=["--shape", "z=1,2,5"])
    x = random(3, 2, 5)
    check(proto, [x], [-x], "--shape", "x=batch,2,5")
    check(proto, [x], [-x], "--shape", "x=1,2,5")


def test_integer_arithmetic():
    x = random(2, 10)
    nodes = [
        node("Shape", "x", "width", start=1),
        node("Div", "width four", "quarter"),
        node("Mod", "width four", "remainder"),
        node("Cast", "width", "real", to=1),
        node("Mul", "real scale", "scaled"),
        node("Floor", "scaled", "floor"),
        node("Cast", "floor", "whole", to=7),
        node("Range", "zero quarter two", "evens"),
        node("Concat", "quarter remainder whole evens", "indices", axis=0),
        node("Gather", "x indices", "y", axis=1),
    ]
    values = {"zero": 0, "two": 2, "four": 4, "scale": 0.7}
    # 10 * 0.7 reaches 7 only if it is rounded to float32, as the model asks.
    check(model(nodes, {"x": ["N", 10]}, values), [x], [x[:, [2, 2, 7, 0]]])


run_tests()

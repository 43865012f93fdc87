"""Symbolic axes besides the batch. Each model is compiled for a bound, and run below it."""

import re

import numpy as np
from harness import (
    Refused,
    assert_close,
    assert_refused,
    check,
    graph_of,
    model,
    node,
    random,
    run,
    run_tests,
    save,
    stored,
)
from numpy.lib.stride_tricks import sliding_window_view
from onnx import TensorProto

END = 2**63 - 1
LENGTH = [node("Shape", "x", "shape"), node("Gather", "shape minus_one", "length")]
NUMBERS = {"minus_one": -1, "zero": 0, "one": 1, "two": 2, "first": [0], "last": [-1]}


def check_lengths(nodes, formula, values=None, lengths=(4, 9), opset=19):
    """The input is [N, 2, length]."""
    proto = model(nodes, {"x": ["N", 2, "length"]}, NUMBERS | (values or {}), opset=opset)
    for length in lengths:
        x = random(3, 2, length)
        check(proto, [x], [formula(x)], "--max", "length=11")


def signature(proto, *options):
    """The shapes of the inputs."""
    return re.findall(r"= input .*\w+(\[.*\])", graph_of(proto, "--passes", "", *options))


def assert_cannot_take(proto, x):
    try:
        run(save(proto), [x], "--max", "length=11")
    except Refused as refused:
        print(refused)
        return
    raise AssertionError(f"{x.shape} was accepted")


def test_names():
    relu = [node("Relu", "x", "y")]
    proto = model(relu, {"x": ["rows", None, "?", -1, "width"]})
    bounds = [word for name in ["x_1", "x_2", "x_3", "width"] for word in ["--max", f"{name}=2"]]
    assert signature(proto, *bounds) == ["[batch, x_1, x_2, x_3, width]"]
    assert signature(model(relu, {"x": ["time", "batch"]}), "--max", "time=2") == ["[time, batch]"]
    assert signature(model(relu, {"x": [1, "time"]}), "--max", "time=2") == ["[batch, time]"]


def test_sizes_that_must_be_equal_are_one():
    proto = model([node("Add", "x mask", "y")], {"x": [None, "length"], "mask": [None, None]})
    assert signature(proto, "--max", "length=8") == ["[batch, length]"] * 2


def test_a_shape_option_holds_for_all_inputs():
    inputs = {"x": ["N", "length"], "z": ["N", "length"]}
    proto = model([node("Neg", "x", "y"), node("Neg", "z", "w")], inputs, outputs="yw")
    assert signature(proto, "--shape", "x=batch,7") == ["[batch, 7]"] * 2


def test_slices():
    for start, end, step in [
        (1, END, 1),
        (0, -1, 1),
        (-3, END, 1),
        (1, 6, 2),
        (-7, -1, 3),
        (-1, -END, -1),
        (6, 1, -2),
        (0, 10**9, 1),
    ]:
        values = {"start": [start], "end": [end], "step": [step]}
        nodes = [node("Slice", "x start end last step", "y")]
        check_lengths(nodes, lambda x, s=slice(start, end, step): x[..., s], values)


def test_a_slice_of_the_whole_batch_keeps_samples_apart():
    proto = model([node("Slice", "x first end", "y")], {"x": ["N", 2]}, NUMBERS | {"end": [10**9]})
    assert "view" not in graph_of(proto)


def test_a_table_of_positions_bounds_the_length():
    table = random(2, 9)
    nodes = [
        *LENGTH,
        node("Unsqueeze", "length first", "end"),
        node("Slice", "table first end last", "positions"),
        node("Add", "x positions", "y"),
    ]
    check_lengths(nodes, lambda x: x + table[:, : x.shape[2]], {"table": table})
    proto = model(nodes, {"x": ["N", 2, "length"]}, NUMBERS | {"table": table})
    assert_cannot_take(proto, random(1, 2, 10))


def test_range_and_constant_of_shape():
    nodes = [
        *LENGTH,
        node("Add", "length length", "twice"),
        node("Range", "one twice two", "odd"),
        node("Cast", "odd", "factors", to=TensorProto.FLOAT),
        node("ConstantOfShape", "shape", "halves", value=stored("half", [0.5])),
        node("Mul", "x factors", "scaled"),
        node("Add", "scaled halves", "y"),
    ]
    check_lengths(nodes, lambda x: x * np.arange(1, 2 * x.shape[2], 2) + 0.5)


def test_a_length_as_a_number():
    nodes = [
        *LENGTH,
        node("Cast", "length", "real", to=TensorProto.FLOAT),
        node("Sqrt", "real", "root"),
        node("Div", "x root", "y"),
    ]
    check_lengths(nodes, lambda x: x / np.sqrt(x.shape[2]))
    # The rest of the shape is gone, or the samples would count as depending on their number.
    proto = model(nodes, {"x": ["N", "length"]}, NUMBERS)
    assert "size batch" not in graph_of(proto, "--passes", "", "--max", "length=4")


def test_padding_to_a_multiple():
    nodes = [
        *LENGTH,
        node("Mod", "length four", "over"),
        node("Sub", "four over", "lacking"),
        node("Mod", "lacking four", "amount"),
        node("Concat", "first amount", "pads", axis=0),
        node("Pad", "x pads _ last", "padded"),
        node("Reshape", "padded blocks", "y"),
    ]

    def formula(x):
        return np.pad(x, [(0, 0), (0, 0), (0, -x.shape[2] % 4)]).reshape(3, 2, -1, 4)

    check_lengths(nodes, formula, {"four": [4], "blocks": [0, 0, -1, 4]}, (3, 4, 9))


def test_a_length_that_is_scaled_as_a_float():
    nodes = [
        *LENGTH,
        node("Cast", "length", "real", to=TensorProto.FLOAT),
        node("Mul", "real share", "scaled"),
        node("Ceil", "scaled", "whole"),
        node("Cast", "whole", "end", to=TensorProto.INT64),
        node("Slice", "x first end last", "y"),
    ]
    check_lengths(nodes, lambda x: x[..., : -(x.shape[2] * 7 // -10)], {"share": [0.7]}, (9, 10))


def test_borders():
    for mode in ["constant", "edge", "reflect", "wrap"]:
        nodes = [node("Pad", "x pads _ last", "y", mode=mode)]
        widths = [(0, 0), (0, 0), (3, 1)]
        check_lengths(nodes, lambda x, m=mode, w=widths: np.pad(x, w, m), {"pads": [3, 1]})


def test_split_concat_and_tile():
    nodes = [
        node("Split", "x", "head tail", axis=2, num_outputs=2),
        node("Concat", "tail head", "rolled", axis=2),
        node("Tile", "rolled repeats", "y"),
    ]
    check_lengths(
        nodes, lambda x: np.tile(np.roll(x, x.shape[2] // 2, 2), (1, 2, 2)), {"repeats": [1, 2, 2]}
    )


def test_gather_from_either_end():
    nodes = [node("Gather", "x ends", "y", axis=2)]
    check_lengths(nodes, lambda x: x[..., [0, 3]], {"ends": [0, 3]})
    check_lengths(nodes, lambda x: x[..., -1], {"ends": -1})
    proto = model(nodes, {"x": ["N", 2, "length"]}, {"ends": [0, 3]})
    assert_cannot_take(proto, random(1, 2, 3))


def test_windows_with_same_padding():
    weight = random(3, 2, 3)

    def windows(x, fill):
        total = 2 - (x.shape[2] + 1) % 2
        padded = np.pad(x, [(0, 0), (0, 0), (total // 2, total - total // 2)], constant_values=fill)
        return sliding_window_view(padded, 3, 2)[:, :, ::2]

    same = {"auto_pad": "SAME_UPPER", "strides": [2], "kernel_shape": [3]}
    check_lengths(
        [node("Conv", "x w", "y", **same)],
        lambda x: np.einsum("nctk,ock->not", windows(x, 0), weight),
        {"w": weight},
    )
    check_lengths([node("MaxPool", "x", "y", **same)], lambda x: windows(x, -np.inf).max(3))
    check_lengths(
        [node("AveragePool", "x", "y", **same)], lambda x: np.nanmean(windows(x, np.nan), 3)
    )


def test_resize_gives_what_it_does_at_a_fixed_size():
    """There, the other tests hold it against its formulas."""
    sized = [
        node("Shape", "x", "old", start=2),
        node("Add", "old more", "new"),
    ]
    for inputs, attributes in [
        ("x _ _ new", {"mode": "cubic"}),
        ("x _ _ new", {"mode": "linear", "coordinate_transformation_mode": "align_corners"}),
        ("x _ _ new", {"mode": "nearest"}),
        ("x _ third", {"mode": "linear", "antialias": 1}),
        ("x _ third", {"mode": "nearest"}),
        ("x _ double", {"mode": "linear"}),
        ("x _ double", {"mode": "nearest"}),
    ]:
        nodes = [*sized, node("Resize", inputs, "y", axes=[2], **attributes)]
        values = {"more": [5], "third": [1 / 3], "double": [2.0]}
        x = random(2, 2, 12)
        x[0, 0, 5] = np.nan
        fixed, varying = (
            run(save(model(nodes, {"x": ["N", 2, length]}, values, opset=19)), [x], *bound)[0]
            for length, bound in [(12, []), ("length", ["--max", "length=20"])]
        )
        assert (np.isnan(fixed) == np.isnan(varying)).all()
        assert_close(np.nan_to_num(varying), np.nan_to_num(fixed))


def test_what_no_extent_can_say_needs_a_number():
    nodes = [
        *LENGTH,
        node("Cast", "length", "real", to=TensorProto.FLOAT),
        node("Sqrt", "real", "root"),
        node("Cast", "root", "side", to=TensorProto.INT64),
        node("Unsqueeze", "side first", "sides"),
        node("Concat", "first sides sides", "square", axis=0),
        node("Reshape", "x square", "y"),
    ]
    proto = model(nodes, {"x": ["N", "length"]}, NUMBERS)
    assert_refused(proto, 'depends on the size "length"; give numbers for N in --shape x=batch,N')
    x = random(2, 9)
    check(proto, [x], [x.reshape(2, 3, 3)], "--shape", "x=batch,9")


def test_an_axis_that_an_operator_needs_to_know():
    proto = model([node("DepthToSpace", "x", "y", blocksize=2)], {"x": ["N", "depth", "h", 3]})
    assert_refused(proto, "depth varies", "give numbers for N in --shape x=batch,N,h,3")


run_tests()

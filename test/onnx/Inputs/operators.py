"""Attributes and opsets that the conformance data does not reach."""

import numpy as np
from harness import check, model, node, random, run_tests
from onnx import TensorProto


def check_node(operator, x, expected, stored=None, opset=17, inputs=None, **attributes):
    inputs = inputs or ["x", *(stored or {})]
    nodes = [node(operator, inputs, "y", **attributes)]
    check(model(nodes, {"x": ["N", *x.shape[1:]]}, stored, opset=opset), [x], [expected])


def interpolated(x, positions):
    return np.apply_along_axis(lambda row: np.interp(positions, range(len(row)), row), -1, x)


def test_gelu():
    x = random(2, 9).astype(float)
    expected = x / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3)))
    check_node("Gelu", x.astype("f"), expected, opset=20, approximate="tanh")


def test_powers():
    x = np.array([[-2, -0.5, 0, 3]], "f")
    with np.errstate(all="ignore"):
        for exponent in [0.0, 3.0, 0.5, 1.5, [3.0, -2.0, 0.0, 0.25], [0.5, 1.0, 2.0, -1.0]]:
            check_node("Pow", x, x ** np.array(exponent), {"exponent": exponent})


def test_integers_are_divided_as_integers_at_any_size():
    for size in [4, 2**17]:
        nodes = [
            node("Expand", "seven size", "sevens"),
            node("Div", "sevens two", "threes"),
            node("Cast", "threes", "factors", to=TensorProto.FLOAT),
            node("Mul", "x factors", "y"),
        ]
        stored = {"seven": 7, "two": 2, "size": [size]}
        x = random(1, size)
        check(model(nodes, {"x": ["N", size]}, stored), [x], [x * 3])


def test_lrn_with_an_even_window():
    x = random(2, 5, 2, 2)
    sums = np.stack([(x[:, max(c - 1, 0) : c + 3] ** 2).sum(1) for c in range(5)], 1)
    check_node("LRN", x, x / (1 + sums / 4) ** 0.75, size=4, alpha=1.0)


def test_old_softmax_covers_all_later_axes():
    x = random(2, 3, 4)
    check_node("Softmax", x, np.exp(x) / np.exp(x).sum((1, 2), keepdims=True), opset=11)


def test_old_broadcast_starts_at_an_axis():
    x, b = random(2, 3, 3), random(3)
    check_node("Add", x, x + b[:, None], {"b": b}, opset=6, broadcast=1, axis=1)


def test_pad():
    x = random(2, 2, 4)
    for mode in ["wrap", "reflect", "edge", "constant"]:
        expected = np.pad(x, [(0, 0), (0, 0), (4, 2)], mode)
        stored = {"pads": [4, 2], "axes": [-1]}
        check_node("Pad", x, expected, stored, 19, "x pads _ axes", mode=mode)
    check_node("Pad", x, x[:, :, 1:], {"pads": [0, 0, -1, 0, 0, 0]})
    check_node("Pad", x, x[:, :, [1, 2, 3, 1, 2]], {"pads": [0, 0, -1, 0, 0, 2]}, mode="wrap")


def test_gemm_of_any_rank():
    x, w, b = random(2, 5, 3), random(4, 5), random(4)
    expected = x.transpose(0, 2, 1) @ w.T + b
    check_node("Gemm", x, expected, {"w": w, "b": b}, 29, transA=1, transB=1)


def test_space_to_depth_with_channels_outermost():
    x = random(2, 3, 2, 4)
    expected = x.reshape(2, 3, 1, 2, 2, 2).transpose(0, 1, 3, 5, 2, 4).reshape(2, 12, 1, 2)
    check_node("SpaceToDepth", x, expected, opset=28, blocksize=2, mode="CRD")


def test_uneven_split():
    x = random(2, 5)
    nodes = [node("Split", "x", "a b", axis=1, num_outputs=2)]
    check(model(nodes, {"x": ["N", 5]}, outputs="ab", opset=18), [x], [x[:, :3], x[:, 3:]])


def test_gather_in_any_order():
    x = random(2, 50)
    indices = np.random.default_rng(1).integers(-50, 50, (6, 10))
    check_node("Gather", x, x[:, indices], {"indices": indices}, axis=1)


def test_tile():
    x = random(2, 2, 3)
    check_node("Tile", x, np.tile(x, (1, 2, 3)), {"repeats": [1, 2, 3]})


def test_resize():
    x = random(2, 2, 6)

    def check_resize(expected, **attributes):
        stored = {"sizes": [expected.shape[-1]]}
        check_node("Resize", x, expected, stored, 19, "x _ _ sizes", axes=[2], **attributes)

    check_resize(x.repeat(3, -1))
    check_resize(interpolated(x, np.arange(12) / 2 - 0.25), mode="linear")
    check_resize(
        interpolated(x, np.linspace(0, 5, 12)),
        mode="linear",
        coordinate_transformation_mode="align_corners",
    )
    tents = np.array([[3, 3, 1, 0, 0, 0], [0, 1, 3, 3, 1, 0], [0, 0, 0, 1, 3, 3]])
    check_resize(x @ tents.T / tents.sum(1), mode="linear", antialias=1, exclude_outside=1)


def test_resize_keeps_the_aspect_ratio():
    x = random(1, 1, 2, 3)
    check_node(
        "Resize",
        x,
        x.repeat(2, 2).repeat(2, 3),
        {"sizes": [4, 9]},
        19,
        "x _ _ sizes",
        axes=[2, 3],
        keep_aspect_ratio_policy="not_larger",
    )


def test_nearest_resize_by_a_fraction():
    """The scales are not exact as floats, but pick the pixels that the fractions would."""
    x = np.arange(15, dtype="f").reshape(1, 1, 15)
    floor = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
    for times, over in [(1, 3), (1, 5), (6, 5)]:
        picked = x[..., np.arange(15 * times // over) * over // times]
        stored = {"scales": [1, 1, times / over]}
        check_node("Resize", x, picked, stored, inputs="x _ scales", **floor)


def test_resize_of_a_long_axis():
    x = np.sin(np.arange(16000, dtype="f") / 40).reshape(1, 1, -1)
    expected = interpolated(x, (np.arange(22050) + 0.5) * 16000 / 22050 - 0.5)
    stored = {"sizes": [22050]}
    check_node("Resize", x, expected, stored, 19, "x _ _ sizes", axes=[2], mode="linear")


def test_optional_inputs_and_outputs_named_by_the_empty_string():
    x, stored = random(2, 3), {name: random(3) ** 2 for name in "wbmv"}
    nodes = [node("BatchNormalization", "x w b m v", "h _ _ _ _"), node("Relu", "h _", "y")]
    y = (x - stored["m"]) / np.sqrt(stored["v"] + 1e-5) * stored["w"] + stored["b"]
    check(model(nodes, {"x": ["N", 3]}, stored, opset=9), [x], [np.maximum(y, 0)])


def test_a_long_chain_of_reshapes():
    x = expected = random(2, 6, 35)
    nodes = []
    for i in range(40):
        nodes.append(node("Transpose", f"h{i}", f"t{i}", perm=[0, 2, 1]))
        nodes.append(node("Reshape", f"t{i} shape", f"h{i + 1}"))
        expected = expected.transpose(0, 2, 1).reshape(x.shape)
    check(model(nodes, {"h0": ["N", 6, 35]}, {"shape": [0, 6, 35]}, ["h40"]), [x], [expected])


def test_a_mask_may_be_infinite():
    x, mask = random(2, 3), np.array([0, -np.inf, 0])
    nodes = [node("Add", "x mask", "masked"), node("Relu", "masked", "y")]
    check(model(nodes, {"x": ["N", 3]}, {"mask": mask}), [x], [np.maximum(x + mask, 0)])


run_tests()

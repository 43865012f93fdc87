"""Each operator over the whole range of float32, against the specification's formula in float64.

With ONNXRUNTIME=1 in the environment, ONNX Runtime takes nnc's place. That checks the formulas.
"""

import math
import os
import platform
import re
from functools import reduce
from pathlib import Path

import numpy as np
from harness import model, node, random, run, run_tests, save
from numpy.lib.stride_tricks import sliding_window_view
from onnx import TensorProto

USES_PEER = bool(os.environ.get("ONNXRUNTIME"))
INF, NAN, LARGEST = np.inf, np.nan, float(np.finfo("f").max)
# Results below about this are flushed to zero.
TINY = 2e-38

np.seterr(all="ignore")
checked = set()


def both_signs(magnitudes):
    return np.array([*magnitudes, *np.negative(magnitudes), NAN], "f")


EVERYWHERE = both_signs(
    [0, *np.geomspace(1e-37, 3e38, 1500), *np.arange(0.125, 110, 0.125), LARGEST, INF]
)
LANDMARKS = both_signs([0, 1e-30, 1e-3, 0.5, 0.999, 1, 1.5, 2, 3, 7, 1e9, 2**24 - 1, 2e38, INF])
LEFT, RIGHT = np.meshgrid(LANDMARKS, LANDMARKS, indexing="ij")


def wild(*shape):
    """Noise, in which each sample but the first has a few of one kind of odd value."""
    x = random(7, *shape)
    for sample, odd in zip(
        x[1:], [[INF], [-INF], [NAN], [INF, -INF], [-9999], [1e15]], strict=True
    ):
        places = np.random.default_rng(len(odd)).choice(sample.size, len(odd), replace=False)
        sample.flat[places] = odd
    return x


def answer_of(proto, inputs):
    if not USES_PEER:
        return run(save(proto), list(inputs.values()))[0]
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4
    proto.ir_version = 9
    return onnxruntime.InferenceSession(proto.SerializeToString(), options).run(None, inputs)[0]


def check(nodes, inputs, expected, stored=None, opset=20, rtol=2e-6, atol=TINY):
    """Each element must be right, and NaN and infinity in their places."""
    checked.update(each.op_type for each in nodes)
    shapes = {name: x.shape for name, x in inputs.items()}
    actual = answer_of(model(nodes, shapes, stored, opset=opset), inputs)
    expected = np.asarray(expected).astype("f")
    assert actual.shape == expected.shape, f"shape {actual.shape}, expected {expected.shape}"
    wrong = ~np.isclose(actual, expected, rtol, atol, equal_nan=True)
    if wrong.any():
        report = f"{nodes[0].op_type}: {actual[wrong][:4]} should be {expected[wrong][:4]}"
        for x in inputs.values():
            report += f" at {x[wrong][:4]}" if x.shape == wrong.shape else ""
        assert USES_PEER, report
        print(f"  {wrong.sum()} of {wrong.size} differ. {report}")


def check_node(operator, operands, formula, stored=None, names=None, **options):
    """`formula` gets the operands in float64. `options` are those of `check`, or attributes."""
    inputs = dict(zip("abc", operands, strict=False))
    settings = {key: options.pop(key) for key in ["opset", "rtol", "atol"] if key in options}
    nodes = [node(operator, names or [*inputs, *(stored or {})], "y", **options)]
    check(nodes, inputs, formula(*(x.astype(float) for x in operands)), stored, **settings)


def check_folded(nodes, stored, expected, opset=20):
    """The nodes compute "c" from constants."""
    zero = {"x": np.zeros(np.shape(expected), "f")}
    ending = [node("Cast", "c", "f", to=TensorProto.FLOAT), node("Add", "x f", "y")]
    check(nodes + ending, zero, expected, stored, opset, rtol=0)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def elu(x, alpha):
    return np.where(x > 0, x, alpha * np.expm1(x))


def test_functions_of_one_number():
    erf = np.vectorize(math.erf)
    exact = {
        "Abs": np.abs,
        "Erf": erf,
        "Exp": np.exp,
        "Identity": lambda x: x,
        "Log": np.log,
        "Neg": np.negative,
        "Reciprocal": np.reciprocal,
        "Relu": lambda x: np.maximum(x, 0),
        "Sigmoid": sigmoid,
        "Sign": np.sign,
        "Softplus": lambda x: np.logaddexp(x, 0),
        "Softsign": lambda x: x / (1 + np.abs(x)),
        "Sqrt": np.sqrt,
        "Tanh": np.tanh,
        "ThresholdedRelu": lambda x: np.where(x > 1, x, 0),
        "Dropout": lambda x: x,
        "Selu": lambda x: 1.05070102214813232421875 * elu(x, 1.67326319217681884765625),
    }
    for operator, formula in exact.items():
        check_node(operator, [EVERYWHERE], formula)

    check_node(
        "Shrink", [EVERYWHERE], lambda x: np.where(abs(x) > 0.5, x - np.sign(x), 0), bias=1.0
    )
    # Their gates are flushed to zero a little before their results would be.
    early = {"atol": 100 * TINY, "opset": 24}
    check_node("Mish", [EVERYWHERE], lambda x: x * np.tanh(np.logaddexp(x, 0)), **early)
    check_node("Swish", [EVERYWHERE], lambda x: x * sigmoid(2 * x), alpha=2.0, **early)

    for alpha in [0.5, 2.0, -2.0]:
        check_node("Elu", [EVERYWHERE], lambda x, a=alpha: elu(x, a), alpha=alpha)
        check_node(
            "LeakyRelu", [EVERYWHERE], lambda x, a=alpha: np.where(x < 0, a * x, x), alpha=alpha
        )
        check_node(
            "Celu",
            [EVERYWHERE],
            lambda x, a=alpha: np.maximum(0, x) + np.minimum(0, a * np.expm1(x / a)),
            alpha=alpha,
        )

    # These multiply by a gate that is one minus something, and so has an absolute error.
    gate = {"atol": 2e-6}
    check_node("HardSigmoid", [EVERYWHERE], lambda x: np.clip(0.2 * x + 0.5, 0, 1), **gate)
    check_node("HardSwish", [EVERYWHERE], lambda x: x * np.clip(x / 6 + 0.5, 0, 1), **gate)
    check_node("Gelu", [EVERYWHERE], lambda x: x * (1 + erf(x / math.sqrt(2))) / 2, **gate)
    check_node(
        "Gelu",
        [EVERYWHERE],
        lambda x: x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))) / 2,
        approximate="tanh",
        **gate,
    )


def test_functions_without_fused_multiply_adds():
    """They round differently, but must reach the same limits."""
    if USES_PEER or platform.machine() != "x86_64":
        return
    x = np.array([-LARGEST, -1e30, -200, 200, 1e30, LARGEST], "f")
    limits = {"Gelu": x.clip(0), "Softplus": x.clip(0), "Erf": np.sign(x), "Tanh": np.sign(x)}
    for operator, expected in limits.items():
        proto = model([node(operator, "x", "y")], {"x": x.shape}, opset=20)
        np.testing.assert_array_equal(run(save(proto), [x], "--cpu", "x86-64")[0], expected)


def test_clip():
    for low, high in [(-1.0, 6.0), (2.0, 1.0), (-INF, INF)]:
        bounds = {"low": low, "high": high}
        check_node("Clip", [EVERYWHERE], lambda x, b=bounds: np.clip(x, *b.values()), bounds)
    check_node("Clip", [EVERYWHERE], lambda x: np.clip(x, 0, LARGEST), {"low": 0.0})
    check_node("Clip", [EVERYWHERE], lambda x: np.clip(x, -LARGEST, 0), {"high": 0.0}, "a _ high")


def test_functions_of_two_numbers():
    formulas = {
        "Add": np.add,
        "Sub": np.subtract,
        "Mul": np.multiply,
        "Div": np.divide,
        "Max": np.maximum,
        "Min": np.minimum,
        "Sum": np.add,
        "Mean": lambda a, b: (a + b).astype("f") / 2,
        # At 0 this is PyTorch's choice of branch, which shows only with an infinite slope.
        "PRelu": lambda x, slope: np.where(x > 0, x, slope * x),
        "Pow": np.power,
    }
    for operator, formula in formulas.items():
        rtol = 1e-5 if operator == "Pow" else 2e-7
        check_node(operator, [LEFT, RIGHT], formula, rtol=rtol)
        check_node(operator, [LEFT, LANDMARKS], formula, rtol=rtol)


def test_a_stored_second_operand():
    for b in [0.0, 1.0, -1.0, 2.0, -2.0, 3.0, 0.5, -0.5, 1.5, 64.0, 65.0, -101.0, INF, -INF, NAN]:
        check_node("Pow", [EVERYWHERE], lambda x, b=b: x ** np.full_like(x, b), {"b": b}, rtol=2e-5)
    for b in [0.0, 49.0, 1e-37, 3e38, INF]:
        check_node("Div", [LANDMARKS], lambda x, b=b: x / np.float32(b), {"b": b})
    finite = LANDMARKS[np.isfinite(LANDMARKS)]
    check_node("Div", [LANDMARKS[:, None]], lambda x: x / finite, {"b": finite})


def test_comparisons():
    inputs = {"a": LEFT, "b": RIGHT}
    for operator, test in {"Less": np.less, "Greater": np.greater, "Equal": np.equal}.items():
        nodes = [node(operator, "a b", "t"), node("Not", "t", "n"), node("Where", "n b a", "y")]
        check(nodes, inputs, np.where(test(LEFT, RIGHT), LEFT, RIGHT))
    nodes = [node("Cast", "a", "t", to=TensorProto.BOOL), node("CastLike", "t b", "y")]
    check(nodes, inputs, LEFT != 0)


def test_reductions():
    x = wild(3, 20)
    formulas = {
        "ReduceSum": np.sum,
        "ReduceMean": np.mean,
        "ReduceMax": np.max,
        "ReduceMin": np.min,
        "ReduceL2": np.linalg.norm,
    }
    for operator, formula in formulas.items():
        for axis in [1, 2]:
            expected = formula(x.astype(float), axis=axis, keepdims=True)
            check([node(operator, "x axes", "y")], {"x": x}, expected, {"axes": [axis]}, atol=2e-6)


def test_softmax():
    x = np.concatenate(
        [wild(19), random(2, 19) * 5e37, random(2, 19) * 30, [[-INF] * 19]], dtype="f"
    )
    shifted = x - x.astype(float).max(1, keepdims=True)
    logs = shifted - np.log(np.exp(shifted).sum(1, keepdims=True))
    check_node("Softmax", [x], lambda _: np.exp(logs), rtol=1e-5)
    check_node("LogSoftmax", [x], lambda _: logs, atol=1e-6)


def windows(x, fill):
    """Of 3x3, around each pixel."""
    padded = np.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)], constant_values=fill)
    return sliding_window_view(padded, (3, 3), (2, 3))


def test_pools():
    x = wild(2, 5, 6)
    window = {"kernel_shape": [3, 3], "pads": [1] * 4, "atol": 1e-6}
    counts = windows(np.ones_like(x), 0).sum((4, 5))
    check_node("MaxPool", [x], lambda x: windows(x, -INF).max((4, 5)), **window)
    check_node("AveragePool", [x], lambda x: windows(x, 0).sum((4, 5)) / counts, **window)
    check_node("GlobalMaxPool", [x], lambda x: x.max((2, 3), keepdims=True))
    check_node("GlobalAveragePool", [x], lambda x: x.mean((2, 3), keepdims=True), atol=1e-6)


def test_products():
    x, w, m, b = wild(2, 5, 6), random(3, 2, 3, 3), random(6, 4), random(4)
    sums = {"rtol": 1e-5, "atol": 1e-5}

    def convolved(x):
        return np.einsum("nchwij,ocij->nohw", windows(x, 0), w)

    check_node("Conv", [x], convolved, {"w": w}, pads=[1] * 4, **sums)
    mirrored = w.transpose(1, 0, 2, 3)[:, :, ::-1, ::-1]
    check_node("ConvTranspose", [x], convolved, {"w": mirrored}, pads=[1] * 4, **sums)
    check_node("MatMul", [x], lambda x: x @ m, {"m": m}, **sums)
    check_node("Gemm", [wild(6)], lambda x: 2 * x @ m + b, {"m": m, "b": b}, alpha=2.0, **sums)


def test_normalisations():
    x = np.concatenate([wild(4, 3, 4), np.zeros((1, 4, 3, 4), "f")])
    w, b, mean, variance = random(4), random(4), random(4), random(4) ** 2
    affine, close = {"w": w, "b": b}, {"rtol": 1e-5, "atol": 1e-5}

    def normal(x, axes):
        return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + 1e-5)

    def by_channel(x, scale, shift):
        return x * scale[:, None, None] + shift[:, None, None]

    check_node("LayerNormalization", [x], lambda x: normal(x, 3) * w + b, affine, **close)
    check_node(
        "InstanceNormalization", [x], lambda x: by_channel(normal(x, (2, 3)), w, b), affine, **close
    )
    scale = w / np.sqrt(variance + 1e-5)
    check_node(
        "BatchNormalization",
        [x],
        lambda x: by_channel(x, scale, b - mean * scale),
        {**affine, "mean": mean, "variance": variance},
        **close,
    )

    def lrn(x):
        squares = np.pad(x * x, [(0, 0), (1, 1), (0, 0), (0, 0)])
        return x / (1 + 1e-4 / 3 * sliding_window_view(squares, 3, 1).sum(-1)) ** 0.75

    check_node("LRN", [x], lrn, size=3, **close)


def test_movement_copies_every_value():
    x = np.resize(EVERYWHERE[::-37], (2, 4, 2, 40))
    x[0, 1, 1, 5:8] = INF, -INF, NAN
    order = np.random.default_rng(0).integers(0, 40, 60)

    def moved(operator, expected, stored=None, **options):
        check_node(operator, [x], lambda _: expected, stored, rtol=0, **options)

    moved("CenterCropPad", x[..., 2:37], {"shape": [35]}, axes=[3])
    moved("Concat", np.concatenate([x, x], 3), names="a a", axis=3)
    moved("Expand", np.stack([x, x]), {"shape": [2, 1, 1, 1, 1]})
    moved("Flatten", x.reshape(2, -1))
    moved("Gather", x[..., order], {"indices": order}, axis=3)
    moved("Reshape", x.reshape(2, 5, -1), {"shape": [2, 5, -1]})
    moved("Slice", x[..., 30:2:-3], {"start": [30], "end": [2], "axes": [3], "step": [-3]})
    moved("Tile", np.tile(x, (1, 1, 2, 2)), {"repeats": [1, 1, 2, 2]})
    moved("Transpose", x.transpose(0, 3, 1, 2), perm=[0, 3, 1, 2])
    moved("Upsample", x.repeat(2, 3), {"scales": [1.0, 1.0, 1.0, 2.0]}, opset=9)
    for mode in ["constant", "edge", "reflect", "wrap"]:
        padded = np.pad(x, [(0, 0), (0, 0), (0, 0), (35, 35)], mode)
        moved("Pad", padded, {"pads": [0, 0, 0, 35] * 2}, mode=mode)
    round_trips = [
        [node("DepthToSpace", "x", "h", blocksize=2), node("SpaceToDepth", "h", "y", blocksize=2)],
        [node("Unsqueeze", "x axes", "h"), node("Squeeze", "h axes", "y")],
        [node("Split", "x", "p q", axis=3, num_outputs=2), node("Concat", "p q", "y", axis=3)],
    ]
    for nodes in round_trips:
        check(nodes, {"x": x}, x, {"axes": [1]}, rtol=0)


def test_resize_reads_only_the_pixels_that_count():
    x = wild(1, 2, 40)

    def check_resize(size, positions, **attributes):
        below = np.floor(positions).astype(int)
        share = positions - below

        def blend(x):
            above = np.where(share > 0, x[..., np.minimum(below + 1, 39)] * share, 0)
            return x[..., below] * (1 - share) + above

        stored = {"sizes": [7, 1, 2, size]}
        check_node("Resize", [x], blend, stored, "a _ _ sizes", atol=1e-6, **attributes)

    floor = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
    check_resize(64, np.arange(64) * 40 // 64, **floor)
    for size in [25, 64, 80, 120, 440]:
        positions = np.clip((np.arange(size) + 0.5) * 40 / size - 0.5, 0, 39)
        check_resize(size, positions, mode="linear")
    corners = {"mode": "linear", "coordinate_transformation_mode": "align_corners"}
    check_resize(79, np.arange(79) / 2, **corners)


def test_rounding_of_constants():
    x = LANDMARKS.astype(float)
    check_folded([node("Floor", "a", "c")], {"a": x}, np.floor(x))
    check_folded([node("Ceil", "a", "c")], {"a": x}, np.ceil(x))
    operands = {"a": LEFT, "b": RIGHT}
    check_folded([node("Mod", "a b", "c", fmod=1)], operands, np.fmod(LEFT, RIGHT))


def test_integers():
    a, b = np.meshgrid([-7, -6, 0, 1, 7, 2**40 + 1], [-3, -1, 2, 49])
    operands = {"a": a, "b": b}
    check_folded([node("Mod", "a b", "c")], operands, a % b)
    check_folded([node("Mod", "a b", "c", fmod=1)], operands, np.fmod(a, b))
    check_folded([node("Div", "a b", "c")], operands, (a - np.fmod(a, b)) // b)
    a, b = np.meshgrid([-3, -1, 0, 1, 2, 5, 10], range(8))
    check_folded([node("Pow", "a b", "c")], {"a": a, "b": b}, a**b)
    check_folded([node("Pow", "a b", "c")], {"a": [8, 9, 1000], "b": 0.5}, [2, 3, 31])
    rows = {"a": [[1] * 49, [-3] * 48 + [0], [41] * 49], "axes": [1]}
    check_folded([node("ReduceMean", "a axes", "c", keepdims=0)], rows, [1, -2, 41])
    check_folded([node("ReduceProd", "a", "c")], {"a": np.array([2**16 + 1] * 2, "i")}, [2**17 + 1])
    check_folded([node("Range", "a b s", "c")], {"a": 5, "b": -3, "s": -3}, [5, 2, -1])


def test_narrow_integers_wrap():
    numbers = np.array([-70000, -200, -129, -1, 0, 127, 128, 255, 256, 40000, 70000])
    for name in ["int8", "uint8", "int16", "uint16", "int32", "uint32"]:
        cast = node("Cast", "a", "c", to=getattr(TensorProto, name.upper()))
        check_folded([cast], {"a": numbers}, numbers.astype(name))
        # The same on integers that depend on an input.
        nodes = [
            node("Less", "x zero", "t"),
            node("Where", "t none numbers", "a"),
            cast,
            node("Cast", "c", "y", to=TensorProto.FLOAT),
        ]
        stored = {"zero": 0.0, "none": 0, "numbers": numbers}
        check(nodes, {"x": np.ones(len(numbers), "f")}, numbers.astype(name), stored, rtol=0)
    a = np.array([100, 200, 255], "uint8")
    check_folded([node("Mul", "a a", "c")], {"a": a}, a * a)
    check_folded([node("Cast", "a", "c", to=TensorProto.INT32)], {"a": [-2.9, 2.9]}, [-2, 2])


def test_made_constants():
    fill = TensorProto(data_type=TensorProto.FLOAT, dims=[1], float_data=[-INF])
    nodes = [node("Shape", "x", "shape"), node("ConstantOfShape", "shape", "c", value=fill)]
    check_folded(nodes, {}, [-INF] * 3)
    check_folded([node("EyeLike", "x", "c", k=1)], {}, np.eye(2, 3, 1))
    check_folded([node("Size", "x", "c")], {}, [3] * 3)
    check_folded([node("Constant", "", "c", value_floats=LANDMARKS.tolist())], {}, LANDMARKS)


def test_no_operator_is_left_out():
    manual = (Path(__file__).resolve().parents[3] / "docs/onnx.md").read_text()
    rows = manual.split("| Family | Operators |\n|---|---|\n")[1].split("\n\n")[0].splitlines()
    operators = reduce(set.union, (set(re.findall(r"[A-Z]\w+", row.split("|")[2])) for row in rows))
    scripts = [path for path in Path(__file__).parent.glob("*.py") if path.name != "ranges.py"]
    elsewhere = set(re.findall(r'"([A-Z]\w+)', "".join(map(Path.read_text, scripts))))
    assert checked <= operators, checked - operators
    assert operators <= checked | elsewhere, operators - checked - elsewhere


run_tests()

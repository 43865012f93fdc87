"""Quantised operators against NumPy. Scales are powers of two, so the integers must be equal."""

from pathlib import Path

import numpy as np
from harness import Refused, assert_refused, graph_of, model, nnc, node, rng, run, run_tests, save
from onnx import TensorProto, helper
from side_by_side import case, check_cases, model_of, nodes_of

U8, I8, F32 = np.uint8, np.int8, np.float32


def integers(dtype, *shape):
    limits = np.iinfo(dtype)
    return rng.integers(limits.min, limits.max, shape, dtype, endpoint=True)


def quantize(x, scale, zero):
    limits = np.iinfo(zero.dtype)
    return np.clip(np.round(x / scale) + zero, limits.min, limits.max).astype(zero.dtype)


def dequantize(q, scale, zero):
    return (q.astype(float) - zero) * scale


def convolve(x, w):
    """With a padding of 1."""
    padded = np.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, w.shape[2:], (2, 3))
    return np.einsum("nchwij,ocij->nohw", windows, w)


def microsoft(operator, *arguments, **attributes):
    return case("com.microsoft." + operator, *arguments, **attributes)


def test_per_tensor_per_axis_and_blocked():
    x = rng.integers(-700, 700, (1, 3, 5)).astype("f") / 4
    x[0, 0, :3] = [np.inf, -np.inf, 1e30]
    q, bias = integers(I8, 1, 3, 5), np.int32([-70000, 3, 2**20])
    half, scales = F32(0.5), F32([0.25, 1, 2])
    blocks, block_zeros = 2.0 ** rng.integers(-2, 2, (1, 3, 3)), integers(I8, 1, 3, 3)
    zero, zeros, wide = U8(100), I8([-3, 0, 127]), np.int16(-32700)
    constants = dict(half=half, scales=scales, zero=zero, zeros=zeros, wide=wide, bias=bias)
    constants |= dict(blocks=blocks, block_zeros=block_zeros)
    by_channel = scales[:, None], zeros[:, None]
    by_block = [each.repeat(2, 2)[..., :5] for each in (blocks, block_zeros)]
    blocked = dict(axis=2, block_size=2)
    cases = [
        case("QuantizeLinear", "x half", quantize(x, half, U8(0))),
        case("QuantizeLinear", "x half", quantize(x, half, I8(0)), output_dtype=TensorProto.INT8),
        case("QuantizeLinear", "x half zero", quantize(x, half, zero)),
        case("QuantizeLinear", "x half wide", quantize(x, half, wide)),
        case("QuantizeLinear", "x scales zeros", quantize(x, *by_channel), axis=-2),
        case("QuantizeLinear", "x blocks block_zeros", quantize(x, *by_block), **blocked),
        case("DequantizeLinear", "q half", q * 0.5),
        case("DequantizeLinear", "q scales zeros", dequantize(q, *by_channel)),
        case("DequantizeLinear", "q blocks block_zeros", dequantize(q, *by_block), **blocked),
        case("DequantizeLinear", "bias scales", bias * scales, axis=0),
    ]
    check_cases(cases, {"x": x, "q": q}, constants, rtol=0)


def test_dynamic_quantisation_includes_zero_in_the_range():
    mixed, positive = F32([-10, 0.3, 20.25, 117.5]), F32([3, 63.75, 1.125, 9])
    cases = [
        case("DynamicQuantizeLinear", "mixed", quantize(mixed, 0.5, U8(20)), F32(0.5), U8(20)),
        case("DynamicQuantizeLinear", "positive", U8([12, 255, 4, 36]), F32(0.25), U8(0)),
        case("DynamicQuantizeLinear", "flat", U8([0, 0, 0, 0]), F32(1), U8(0)),
    ]
    check_cases(cases, {"mixed": mixed, "positive": positive, "flat": F32([0, 0, 0, 0])}, rtol=0)


def test_matrix_products():
    a, b = integers(U8, 5, 37), integers(I8, 37, 3)
    a[0], b[:, 0] = 255, -128
    x = (a.astype("f") - 9) / 4
    x[1, 0] = -9 / 4
    rows, columns, bias = integers(U8, 5), I8([0, -7, 100]), np.int32([1000, -77777, 3])
    zero, scale, scales, out = U8(9), F32(0.25), F32([0.5, 0.125, 1]), F32(256)
    constants = dict(b=b, bt=b.T.copy(), rows=rows, columns=columns, bias=bias, zero=zero)
    constants |= dict(scale=scale, scales=scales, out=out, shift=F32([1, 2, 3]))
    sums = (a.astype(int) - zero) @ (b.astype(int) - columns)
    y = sums * scale * scales
    with_bias = (sums + bias) * scale * scales
    from_x = dequantize(quantize(x, scale, zero), scale, zero) @ dequantize(b, scales, columns)
    gemm = "a scale zero bt scales columns bias"
    cases = [
        case("MatMulInteger", "a b", a.astype(int) @ b),
        case("MatMulInteger", "a b rows", (a.astype(int) - rows[:, None]) @ b),
        case("MatMulInteger", "a b zero columns", sums),
        case("QLinearMatMul", "a scale zero b scales columns out zero", quantize(y, out, zero)),
        microsoft("QGemm", gemm, with_bias * 2, transB=1, alpha=2.0),
        microsoft("QGemm", f"{gemm} out zero", quantize(with_bias, out, zero), transB=1),
        microsoft("MatMulIntegerToFloat", "a b scale scales zero columns shift", y + [1, 2, 3]),
        microsoft("DynamicQuantizeMatMul", "x b scales columns", from_x),
    ]
    check_cases(cases, {"a": a, "x": x}, constants, rtol=0)


def test_convolutions_pad_with_the_zero_point():
    x, w = integers(U8, 2, 5, 6, 7), integers(I8, 3, 5, 3, 3)
    zero, zeros, bias = U8(131), I8([0, -5, 17]), np.int32([5000, -3, 0])
    scale, scales, out = F32(0.5), F32([0.25, 1, 0.5]), F32(256)
    constants = dict(w=w, zero=zero, zeros=zeros, bias=bias, scale=scale, scales=scales, out=out)
    sums = convolve(x.astype(int) - zero, w.astype(int) - zeros[:, None, None, None])
    y = quantize((sums + bias[:, None, None]) * scale * scales[:, None, None], out, zero)
    cases = [
        case("ConvInteger", "x w zero zeros", sums, pads=[1] * 4),
        case("QLinearConv", "x scale zero w scales zeros out zero bias", y, pads=[1] * 4),
    ]
    check_cases(cases, {"x": x}, constants, {"x": ("N", 5, "height", 7)})


def test_operators_of_onnx_runtime():
    a, b, which = integers(U8, 1, 3, 4, 4), integers(U8, 1, 3, 4, 4), rng.random((1, 3, 4, 4)) < 0.5
    constants = dict(s=F32(1 / 32), z=U8(120), t=F32(1 / 16), u=U8(7), fine=F32(1 / 256))
    x, y = dequantize(a, 1 / 32, 120), dequantize(b, 1 / 16, 7)

    def result(values, scale=1 / 16):
        return quantize(values, scale, U8(7))

    powers = np.exp(x)
    pooled = x.reshape(1, 3, 2, 2, 2, 2).mean((3, 5))
    halving = dict(kernel_shape=[2, 2], strides=[2, 2])
    shares = powers / powers.sum(1, keepdims=True)
    cases = [
        microsoft("QLinearAdd", "a s z b t u t u", result(x + y)),
        microsoft("QLinearMul", "a s z b t u t u", result(x * y)),
        microsoft("QLinearAveragePool", "a s z t u", result(pooled), **halving),
        microsoft("QLinearGlobalAveragePool", "a s z t u", result(x.mean((2, 3), keepdims=True))),
        microsoft("QLinearConcat", "t u a s z b t u", result(np.concatenate([x, y], 1)), axis=1),
        microsoft("QLinearLeakyRelu", "a s z t u", result(np.maximum(x, x / 8)), alpha=0.125),
        microsoft("QLinearSigmoid", "a s z fine u", result(powers / (1 + powers), 1 / 256)),
        microsoft("QLinearSoftmax", "a s z fine u", result(shares, 1 / 256), axis=1, opset=13),
        microsoft("QLinearWhere", "which a s z b t u t u", result(np.where(which, x, y))),
    ]
    check_cases(cases, {"a": a, "b": b, "which": which}, constants)


def test_pools_and_movement_keep_the_type():
    for dtype in (U8, I8):
        x, table, rows = integers(dtype, 1, 3, 4, 4), integers(dtype, 9, 5), np.array([[8, 0, 3]])
        x[0, 0] = np.iinfo(dtype).min
        padded = np.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)], "edge")
        pooled = padded.reshape(1, 3, 3, 2, 3, 2).max((3, 5))
        cases = [
            case("MaxPool", "x", pooled, kernel_shape=[2, 2], strides=[2, 2], pads=[1] * 4),
            case("Gather", "table rows", table[rows]),
            case("Resize", "x _ twice", x.repeat(2, 2).repeat(2, 3), mode="nearest"),
            case("Transpose", "x", x.transpose(0, 2, 3, 1), perm=[0, 2, 3, 1]),
            case("Concat", "x x", np.concatenate([x, x], 1), axis=1),
        ]
        check_cases(cases, {"x": x, "rows": rows}, {"table": table, "twice": F32([1, 1, 2, 2])})


def small_network():
    nodes = [
        node("Mul", "x gain", "scaled"),
        node("QuantizeLinear", "scaled scale zero", "q"),
        node("DequantizeLinear", "q scale zero", "a"),
        node("DequantizeLinear", "w scales", "floats", axis=0),
        node("Transpose", "floats", "b"),
        node("MatMul", "a b", "y"),
    ]
    stored = dict(w=integers(I8, 3, 4), scales=[0.5, 1, 2], gain=[1.0, 2, 3, 4])
    return model(nodes, {"x": ("N", 4)}, stored | dict(scale=0.25, zero=U8(128)))


def test_weights_stay_integers():
    assert ": i8[3, 4]" in graph_of(small_network())


def test_training_is_refused():
    np.save("x.npy", np.ones((4, 4), "f"))
    np.save("y.npy", np.ones((4, 3), "f"))
    data = ["--data", "x.npy", "--labels", "y.npy", "--loss", "mse"]
    try:
        nnc("train", save(small_network()), *data, "-o", "trained.safetensors")
    except Refused as refused:
        assert "quantised" in str(refused), refused
    assert not Path("trained.safetensors").exists()


def test_weights_of_16_bit_floats():
    x, w = F32([[1, -2, 0.5]]), F32([[1.5, -0.25], [3, 64], [-7, 0.125]])
    bits = {
        TensorProto.FLOAT16: w.astype(np.float16).tobytes(),
        TensorProto.BFLOAT16: (w.view(np.uint32) >> 16).astype(np.uint16).tobytes(),
    }
    for half, data in bits.items():
        nodes = [
            node("Cast", "x", "narrow", to=half),
            node("MatMul", "narrow w", "product"),
            node("Cast", "product", "y", to=TensorProto.FLOAT),
        ]
        proto = model(nodes, {"x": x})
        proto.graph.initializer.append(TensorProto(name="w", data_type=half, dims=w.shape))
        proto.graph.initializer[0].raw_data = data
        np.testing.assert_array_equal(run(save(proto), [x])[0], x @ w)


def test_refusals():
    x, q = np.ones((1, 3, 4), "f"), np.ones((1, 3, 4), U8)
    constants = dict(s=F32(1), two=F32([1, 2]), signed=I8(0), blocks=np.ones((1, 3, 3), "f"))
    for each, phrase in [
        (case("DequantizeLinear", "q two", x), "shape [2] do not fit [1, 3, 4] along axis 1"),
        (
            case("DequantizeLinear", "q s signed", x),
            "the zero point is i8, but the integers are u8",
        ),
        (case("DequantizeLinear", "x s", x), "input 1 must hold integers"),
        (case("DequantizeLinear", "q blocks", x, axis=2, block_size=2), "in blocks of 2"),
        (case("QuantizeLinear", "x s", q, output_dtype=17), "output_dtype=float8e4m3fn"),
        (microsoft("QLinearGlobalAveragePool", "q s _ s", q, channels_last=1), "channels_last=1"),
    ]:
        assert_refused(model_of(nodes_of([each]), {"x": x, "q": q}, constants), phrase)

    proto = model([node("DequantizeLinear", "w s", "y")], {}, {"s": 1.0})
    proto.graph.initializer.append(TensorProto(name="w", data_type=22, dims=[2], raw_data=b"\x21"))
    assert_refused(proto, "the element type int4")
    proto.graph.initializer.pop()
    proto.graph.input.append(helper.make_tensor_value_info("w", 19, [2]))
    assert_refused(proto, "not of float8e5m2")


run_tests()

"""Operators that are compositions, against NumPy: at extremes, beside NaN, and with sizes."""

import subprocess

import numpy as np
from harness import Refused, assert_refused, node, random, rng, run, run_tests, save
from side_by_side import case, check_cases, model_of, nodes_of

np.seterr(all="ignore")
NAN, INF = np.nan, np.inf


def softmax(x):
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def test_trigonometry_at_all_magnitudes():
    sizes = [0, 1e-30, 1e-8, 1e-3, 0.5, 0.9999, 1, 1.0001, 3, 30, 89, 2e6, 1e25, 3e38, INF, NAN]
    x = np.array([sizes, np.negative(sizes)], "f")
    names = ["Sin", "Cos", "Tan", "Sinh", "Cosh", "Asin", "Acos", "Atan", "Asinh", "Acosh", "Atanh"]
    functions = [getattr(np, name.replace("A", "arc").lower()) for name in names]
    cases = [case(n, "x", f(x.astype(float))) for n, f in zip(names, functions, strict=True)]
    check_cases(cases, {"x": x}, rtol=2e-6)


def test_rounding_and_remainders():
    x = np.array([[-2.5, -1.5, -0.3, 0.5, 2.5, 2**23 + 1, 1e30, -INF, NAN]], "f")
    a = np.array([[7, -7, 7, -7, 6, -(2**62) - 1]])
    b = np.array([[3, 3, -3, -3, -3, 10]])
    cases = [
        case("Round", "x", np.round(x)),
        case("Floor", "x", np.floor(x)),
        case("Ceil", "x", np.ceil(x)),
        case("Mod", "x step", np.fmod(x, np.float32(0.7)), fmod=1),
        case("Mod", "a b", a % b),
        case("Mod", "a b", np.fmod(a, b), fmod=1),
        case("BitwiseNot", "a", ~a),
        case("BitwiseAnd", "a b", a & b),
        case("BitwiseOr", "a b", a | b),
        case("BitwiseXor", "a b", a ^ b),
        case("BitShift", "a two", a >> 2, direction="RIGHT"),
    ]
    check_cases(cases, {"x": x, "a": a, "b": b}, {"step": 0.7, "two": 2}, rtol=0)


def test_comparisons_are_false_for_nan():
    a = np.array([[-INF, -0.0, 0, 1, INF, NAN]], "f")
    b = a.reshape(1, 6, 1)
    p, q = a > 0, b < 0
    cases = [
        case("LessOrEqual", "a b", a <= b),
        case("GreaterOrEqual", "a b", a >= b),
        case("IsNaN", "a", np.isnan(a)),
        case("IsInf", "a", a == -INF, detect_positive=0),
        case("And", "p q", p & q),
        case("Or", "p q", p | q),
        case("Xor", "p q", p ^ q),
    ]
    check_cases(cases, {"a": a, "b": b, "p": p, "q": q})


def test_reductions_at_extremes():
    x = np.array([[1000, 999, 1000], [-INF] * 3, [1, INF, 2], [3, NAN, NAN], [-1e3, 0, -1e3]], "f")
    cases = [
        case("ReduceLogSumExp", "x last", np.logaddexp.reduce(x, 1), keepdims=0),
        case("ReduceProd", "x last", x.prod(1), keepdims=0),
        case("ReduceL1", "x last", abs(x).sum(1), keepdims=0),
        case("ReduceLogSum", "x last", np.log(x.sum(1)), keepdims=0),
        case("ReduceSumSquare", "x last", (x * x).sum(1), keepdims=0),
        case("CumProd", "x one", x.cumprod(1)),
        case("Hardmax", "x", np.eye(3)[x.argmax(1)]),
        case("ArgMax", "x", x.argmax(1), axis=1, keepdims=0),
        case("ArgMin", "x", 2 - x[:, ::-1].argmin(1), axis=1, keepdims=0, select_last_index=1),
    ]
    check_cases(cases, {"x": x}, {"last": [1], "one": 1}, {"x": ["N", "length"]})


def test_running_sums_leave_other_elements_out():
    for length, axis in [(5, "length"), (9001, "length"), (700, 700)]:
        x = rng.random((2, length), "f")
        x[1, length // 2] = NAN
        ahead = np.cumsum(np.pad(x[:, :0:-1], [(0, 0), (1, 0)]), 1, float)[:, ::-1]
        cases = [
            case("CumSum", "x one", np.cumsum(x, 1, float)),
            case("CumSum", "x one", ahead, exclusive=1, reverse=1),
        ]
        check_cases(cases, {"x": x}, {"one": 1}, {"x": ["N", axis]}, rtol=1e-6)


def test_top_k_with_ties_and_nan():
    x = np.array([[1, NAN, 3, -INF, 3, NAN, INF], [-INF] * 6 + [0], [NAN] * 6 + [2]], "f")
    up = np.argsort(x, kind="stable")[:, :6]
    down = np.lexsort([-np.nan_to_num(x), ~np.isnan(x)])[:, :6]
    cases = [
        case("TopK", "x k", np.take_along_axis(x, down, 1), down),
        case("TopK", "x k", np.take_along_axis(x, up, 1), up, largest=0),
    ]
    check_cases(cases, {"x": x}, {"k": [6]}, {"x": ["N", "length"]})


def test_einsum():
    inputs = {"a": random(2, 5, 5), "b": random(2, 5, 3)}
    constants = {"w": random(3, 4), "u": random(1, 3)}
    operands = inputs | constants
    equations = {
        "nij,njk,kl->nli": "a b w",
        "...ii->...i": "a",
        "nii->n": "a",
        "...ji": "b",
        "nij, nkl -> nik": "a b",
        "nij,ij->ni": "b u",
        "...j,jk": "b w",
    }
    cases = [
        case("Einsum", names, np.einsum(text, *map(operands.get, names.split())), equation=text)
        for text, names in equations.items()
    ]
    axes = {"a": ["N", "length", "length"], "b": ["N", "length", 3]}
    check_cases(cases, inputs, constants, axes, atol=1e-5)
    for text, phrase in [("ij", "does not name the axes"), ("ijk->l", "the result's 'l'")]:
        assert_refused(model_of([node("Einsum", "a", "y", equation=text)], inputs), phrase)


def test_scatters_and_gathers():
    x, updates = random(2, 5), random(2, 4)
    x[0, 1] = x[0, 2] = updates[1, 0] = NAN
    indices = np.array([[1, -4, 3, 1], [0, 0, -1, 2]])
    replaced, added, largest = x.copy(), x.copy(), x.copy()
    for row, column in np.ndindex(indices.shape):
        at, update = (row, indices[row, column]), updates[row, column]
        replaced[at], added[at] = update, added[at] + update
        largest[at] = np.maximum(largest[at], update)
    picked = np.take_along_axis(x, indices, 1)
    cases = [
        case("ScatterElements", "x indices updates", replaced, axis=1),
        case("Scatter", "x indices updates", replaced, axis=1),
        case("ScatterElements", "x indices updates", added, axis=1, reduction="add"),
        case("ScatterElements", "x indices updates", largest, axis=1, reduction="max"),
        case("GatherElements", "x indices", picked, axis=1),
        case("GatherND", "x points", picked, batch_dims=1),
        case("OneHot", "indices five values", np.eye(5)[indices], axis=-1),
    ]
    inputs = {"x": x, "indices": indices, "updates": updates, "points": indices[..., None]}
    axes = {
        "x": ["N", "width"],
        "indices": ["N", "n"],
        "updates": ["N", "n"],
        "points": ["N", "n", 1],
    }
    check_cases(cases, inputs, {"five": 5, "values": [0.0, 1.0]}, axes)


def test_writes_into_sequences():
    cache, update, counts = random(2, 5, 3), random(2, 2, 3), np.array([4, 1])
    written, flipped = cache.copy(), cache.copy()
    for sample, count in enumerate(counts):
        written[sample, [count, (count + 1) % 5]] = update[sample]
        flipped[sample, :count] = cache[sample, :count][::-1]
    rows = cache.copy()
    rows[[1, 0], [4, 2]] = update[0]
    cases = [
        case("TensorScatter", "cache update counts", written, mode="circular"),
        case("ReverseSequence", "cache counts", flipped, batch_axis=0, time_axis=1),
        case("ScatterND", "cache points first", rows),
    ]
    constants = {"points": [[1, -1], [0, 2]], "first": update[0]}
    check_cases(cases, {"cache": cache, "update": update, "counts": counts}, constants, opset=24)


def test_losses_leave_ignored_samples_out():
    scores, classes, weights = random(4, 3), np.array([2, -100, 0, 2]), rng.random(3, "f")
    scores[1] = NAN
    kept = classes >= 0
    picked, shares = (np.flatnonzero(kept), classes[kept]), weights[classes[kept]]
    entropy = np.average(-np.log(softmax(scores))[picked], weights=shares)
    cases = [
        case("SoftmaxCrossEntropyLoss", "scores classes weights", entropy, ignore_index=-100),
        case(
            "NegativeLogLikelihoodLoss",
            "scores classes",
            -scores[picked].sum(),
            ignore_index=-100,
            reduction="sum",
        ),
    ]
    check_cases(cases, {"scores": scores, "classes": classes}, {"weights": weights})


def test_each_coordinate_of_a_point_is_checked():
    x = random(2, 3, 4)
    path = save(model_of([node("GatherND", "x at", "y")], {"x": x, "at": np.zeros((2, 2), int)}))
    assert np.array_equal(run(path, [x, np.array([[0, 2], [-1, -3]])])[0], x[[0, 1], [2, 0]])
    try:
        run(path, [x, np.array([[0, 3], [0, 0]])])  # In the merged axis, that would be (1, 0).
    except Refused as refused:
        assert "index" in str(refused), refused
    else:
        raise AssertionError("an index outside its axis was accepted")


def test_triangles_hide_nan():
    x = np.where(np.eye(4, 6, 2), NAN, random(2, 4, 6)).astype("f")
    cases = [case("Trilu", "x", np.tril(x), upper=0), case("Trilu", "x k", np.triu(x, 3))]
    check_cases(cases, {"x": x}, {"k": 3}, {"x": ["N", "rows", "columns"]})


def test_grid_sample_reads_only_its_taps():
    x = np.array([[[[1, 2, NAN], [3, 4, INF]]]], "f")
    grid = np.array([[[[-0.5, 0], [-1.5, -1], [-INF, 1], [-1e30, 1e30]]]], "f")
    cases = [
        case("GridSample", "x grid", [[[[2.5, 0.5, 0, 0]]]], align_corners=1),
        case("GridSample", "x grid", [[[[2.5, 1, 3, 3]]]], align_corners=1, padding_mode="border"),
    ]
    check_cases(cases, {"x": x, "grid": grid}, axes={"x": ["N", 1, "height", "width"]})


def test_norm_pools_and_folding():
    x, columns = random(2, 2, 7), random(2, 6, 4)
    windows = np.lib.stride_tricks.sliding_window_view(x, 3, 2)[:, :, ::2]
    padded = np.zeros((2, 2, 9))
    for tap in range(3):
        padded[:, :, tap : tap + 7 : 2] += columns[:, tap::3]
    cases = [
        case("LpPool", "x", np.linalg.norm(windows, 3, 3), kernel_shape=[3], strides=[2], p=3),
        case("GlobalLpPool", "x", np.linalg.norm(x, 2, 2, keepdims=True)),
        case("Col2Im", "columns seven three", padded[:, :, 1:-1], strides=[2], pads=[1, 1]),
    ]
    axes = {"x": ["N", 2, "length"], "columns": ["N", 6, 4]}
    check_cases(cases, {"x": x, "columns": columns}, {"seven": [7], "three": [3]}, axes, atol=1e-6)


def test_a_model_for_one_sample_takes_a_batch():
    x, at = random(3, 5, 4), rng.integers(5, size=(3, 2, 1))
    order = np.argsort(-x)[..., :2]
    cleared = x.copy()
    cleared[:, 1] = 0
    cases = [
        case("GatherND", "x at", np.take_along_axis(x, at, 1), batch_dims=1),
        case("ScatterND", "x point zeros", cleared),
        case("CumSum", "x zero", x),
        case("Einsum", "x x", x @ x.swapaxes(1, 2), equation="nik,njk->nij"),
        case("TopK", "x two", np.take_along_axis(x, order, 2), order),
    ]
    constants = {"point": [[0, 1]], "zeros": np.zeros((1, 4)), "zero": 0, "two": [2]}
    check_cases(cases, {"x": x, "at": at}, constants, {"x": [1, 5, 4], "at": [1, 2, 1]}, atol=1e-6)


def test_affine_grid():
    matrices = random(2, 2, 3)
    y, x = np.meshgrid([-2 / 3, 0, 2 / 3], [-0.5, 0.5], indexing="ij")
    grid = np.einsum("nij,jyx->nyxi", matrices, [x, y, np.ones_like(x)])
    cases = [case("AffineGrid", "matrices size", grid)]
    check_cases(cases, {"matrices": matrices}, {"size": [2, 1, 3, 2]}, atol=1e-6)


def test_normalisations_with_an_offset():
    x = random(2, 6, 5) + 1000
    groups = x.astype(float).reshape(2, 2, -1)
    centred = groups - groups.mean(2, keepdims=True)
    standard = (centred / np.sqrt(centred.var(2, keepdims=True) + 1e-5)).reshape(x.shape)
    centred_rows = x - x.mean(2, float, keepdims=True)
    scale, shift = random(6), random(6)
    cases = [
        case(
            "GroupNormalization", "x s b", standard * scale[:, None] + shift[:, None], num_groups=2
        ),
        case("LpNormalization", "x", x / x.sum(2, keepdims=True), p=1),
        case("RMSNormalization", "x two", 2 * x / np.sqrt((x * x).mean(2, keepdims=True))),
        case(
            "MeanVarianceNormalization",
            "x",
            centred_rows / centred_rows.std(2, keepdims=True),
            axes=[2],
        ),
        case("LpNormalization", "zeros", np.zeros((2, 3))),
    ]
    inputs = {"x": x, "zeros": np.zeros((2, 3), "f")}
    axes = {"x": ["N", 6, "length"], "zeros": ["N", 3]}
    check_cases(cases, inputs, {"s": scale, "b": shift, "two": [2.0]}, axes, atol=5e-4)


def test_attention_with_a_cache_and_masks():
    q, k, past = random(2, 4, 3, 8), random(2, 2, 3, 8), random(2, 2, 5, 8)
    mask = rng.random((2, 1, 3, 8)) < 0.7
    mask[0, 0, 1] = False
    keys = np.concatenate([past, k], 2)
    shared = np.repeat(keys, 2, 1).astype(float)
    scores = q @ shared.swapaxes(2, 3) / np.sqrt(8)

    def attended(allowed, scores):
        return np.nan_to_num(softmax(np.where(allowed, scores, -INF))) @ shared

    causal = np.tri(3, 8, 5, bool)
    cases = [
        case("Attention", "q k k _ past past", attended(causal, scores), keys, is_causal=1),
        case("Attention", "q k k mask past past", attended(mask, np.tanh(scores)), softcap=1.0),
    ]
    axes = {"q": ["N", 4, "new", 8], "k": ["N", 2, "new", 8], "past": ["N", 2, "old", 8]}
    axes["mask"] = ["N", 1, "new", "all"]
    check_cases(cases, {"q": q, "k": k, "past": past, "mask": mask}, axes=axes, atol=2e-6)


def test_rotary_embedding():
    x, angles, at = random(2, 3, 5, 6), random(9, 2), rng.integers(9, size=(2, 5))
    turned = (x[..., 0:4:2] + 1j * x[..., 1:4:2]) * np.exp(1j * angles[at])[:, None]
    expected = np.concatenate([parts(turned).reshape(2, 3, 5, 4), x[..., 4:]], -1)
    cases = [case("RotaryEmbedding", "x c s at", expected, interleaved=1, rotary_embedding_dim=4)]
    axes = {"x": ["N", 3, "length", 6], "at": ["N", "length"]}
    check_cases(
        cases, {"x": x, "at": at}, {"c": np.cos(angles), "s": np.sin(angles)}, axes, atol=1e-6
    )


def parts(z):
    return np.stack([z.real, z.imag], -1)


def test_fourier_transforms():
    # Direct, by factors, of a prime length, and of one that varies.
    for length, axis in [(15, 15), (2400, 2400), (1009, 1009), (50, "length")]:
        x = random(2, length, 2)
        z = x[..., 0] + 1j * x[..., 1].astype(float)
        cases = [
            case("DFT", "x", parts(np.fft.fft(z))),
            case("DFT", "x", np.fft.irfft(z)[..., None], inverse=1, onesided=1),
        ]
        check_cases(cases, {"x": x}, axes={"x": ["N", axis, 2]}, atol=3e-6 * np.sqrt(length))


def test_windows():
    turns = np.cos(2 * np.pi * np.arange(8) / 8)
    cases = [
        case("HannWindow", "eight", np.hanning(8), periodic=0),
        case("BlackmanWindow", "eight", np.blackman(9)[:-1]),
        case("HammingWindow", "eight", (25 - 21 * turns) / 46),
    ]
    check_cases(cases, {"x": random(2, 2)}, {"eight": 8}, atol=1e-7)
    cases = [
        case("HammingWindow", "eight", np.hamming(8), periodic=0),
        case("HammingWindow", "eight", 0.75 - 0.25 * turns, alpha=0.75, beta=0.25),
    ]
    check_cases(cases, {"x": random(2, 2)}, {"eight": 8}, opset=29, atol=1e-7)


def test_short_time_transform_keeps_nan_in_its_frames():
    x, window = np.sin(np.arange(4000) ** 2 / 5e3).astype("f").reshape(2, -1), np.hanning(400)
    x[1, 1000] = NAN
    frames = np.lib.stride_tricks.sliding_window_view(x, 400, 1)[:, ::160]
    expected = parts(np.fft.rfft(frames * window))
    expected[np.isnan(frames).any(2)] = NAN
    cases = [case("STFT", "x step window", expected)]
    constants = {"step": 160, "window": window}
    check_cases(cases, {"x": x[..., None]}, constants, {"x": ["N", "time", 1]}, atol=5e-5)


def test_gradients():
    """Each operator reads a weight, through a product with the input."""
    unary = ["Tan", "Asin", "Acos", "Sinh", "Cosh", "Asinh", "Atanh", "LpNormalization", "Trilu"]
    cases = [case(operator, "h", None) for operator in unary]
    cases += [case(f"Reduce{kind}", "h last", None) for kind in ["Prod", "LogSumExp", "L1"]]
    cases += [
        case("CumSum", "h three", None),
        case("Einsum", "h h", None, equation="nhii,nhij->nj"),
        case("ScatterElements", "h at h", None, axis=3),
        case("GatherElements", "h at", None, axis=3),
        case("GridSample", "h h", None, mode="cubic", padding_mode="reflection"),
        case("Attention", "h h h", None, is_causal=1),
        case("DFT", "h", None),
    ]
    nodes = [node("MatMul", "x w", "product"), node("Sin", "product", "h"), *nodes_of(cases)]
    constants = {
        "w": random(3, 2) / 3,
        "last": [3],
        "three": 3,
        "at": rng.integers(2, size=(2, 3, 2, 2)),
    }
    path = save(model_of(nodes, {"x": random(2, 3, 2, 3)}, constants))
    subprocess.run(["nnc-gradcheck", path], check=True)


run_tests()

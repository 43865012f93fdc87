"""The operators that skl2onnx writes, against their formulas."""

from itertools import combinations

import numpy as np
from harness import assert_refused, random, run, run_tests, save
from onnx import TensorProto, helper
from side_by_side import case, check_cases, model_of, nodes_of

AXES = {"x": ["N", 4]}


def ml(operator, inputs, *expected, **attributes):
    lists = {k: v.ravel().tolist() for k, v in attributes.items() if isinstance(v, np.ndarray)}
    return case(f"ai.onnx.ml.{operator}", inputs, *expected, **attributes | lists)


def test_preprocessing():
    x = np.array([[1, -2, 0, 4], [0, 0, 0, 0], [np.nan, 3, 1, 2]], "f")
    offset, scale = random(4), random(4)
    lengths = np.linalg.norm(x, axis=1, keepdims=True)
    filled = np.where(np.isnan(x), offset, x)
    cases = [
        ml("Scaler", "x", (x - offset) * scale, offset=offset, scale=scale),
        ml("Normalizer", "x", x / np.where(lengths == 0, 1, lengths), norm="L2"),
        ml("Binarizer", "x", (x > 1) * 1.0, threshold=1.0),
        ml("Imputer", "x", filled, imputed_value_floats=offset, replaced_value_float=np.nan),
        ml("ArrayFeatureExtractor", "x columns", x[:, [3, 0]]),
        ml("OneHotEncoder", "kinds", np.array([[0.0, 1], [0, 0], [1, 0]]), cats_int64s=[9, 4]),
    ]
    inputs = {"x": x, "kinds": np.array([4, 5, 9])}
    check_cases(cases, inputs, {"columns": [3, 0]}, AXES | {"kinds": ["N"]})


def test_linear_models():
    x, weight, bias, labels = random(9, 4), random(3, 4), random(3), np.array([7, -1, 2**40])
    scores = x @ weight.T + bias
    best, shares = scores.argmax(1), np.exp(scores) / np.exp(scores).sum(1, keepdims=True)
    model = {"coefficients": weight, "intercepts": bias}
    numbered = {"classlabels_ints": labels, "post_transform": "SOFTMAX"}
    cases = [
        ml("LinearClassifier", "x", labels[best], shares, **model, **numbered),
        ml("LinearClassifier", "x", best, scores, **model, classlabels_strings=["a", "b", "c"]),
        ml("LinearRegressor", "x", scores, **model, targets=3),
    ]
    check_cases(cases, {"x": x}, axes=AXES, atol=1e-6)


def test_support_vector_machines_on_features_that_are_not_scaled():
    owners = np.array([0, 0, 1, 2, 2, 2, 3])
    x, vectors, weights, rho = random(20, 4) + 1e3, random(7, 4) + 1e3, random(3, 7), random(6) / 9
    kernels = np.exp(-0.25 * ((x[:, None] - vectors).astype(float) ** 2).sum(2))
    pairs = np.array(list(combinations(range(4), 2)))
    signed = [(owners == i) * weights[j - 1] + (owners == j) * weights[i] for i, j in pairs]
    scores = kernels @ np.transpose(signed) + rho
    votes = np.eye(4)[np.where(scores > 0, *pairs.T)].sum(1)
    shared = {"kernel_type": "RBF", "kernel_params": [0.25, 0.0, 3.0], "support_vectors": vectors}
    classes = {"classlabels_ints": [0, 1, 2, 3], "vectors_per_class": np.bincount(owners)}
    line = {"coefficients": weights[0], "rho": rho[:1], "n_supports": 7}
    cases = [
        ml(
            "SVMClassifier",
            "x",
            votes.argmax(1),
            scores,
            coefficients=weights,
            rho=rho,
            **shared,
            **classes,
        ),
        ml("SVMRegressor", "x", kernels @ weights[:1].T + rho[0], **shared, **line),
    ]
    check_cases(cases, {"x": x}, axes=AXES, atol=1e-6)


def test_pairwise_probabilities_that_agree_give_their_source():
    """With a vector for each class, each machine's score is the difference of two logits."""
    x = random(20, 4) * 2
    machine = {
        "support_vectors": np.eye(4),
        "coefficients": np.triu(np.ones((3, 4)), 1) * -2 + 1,
        "vectors_per_class": [1] * 4,
        "classlabels_ints": [0, 1, 2, 3],
        "rho": np.zeros(6),
        "prob_a": -np.ones(6),
        "prob_b": np.zeros(6),
    }
    shares = np.exp(x) / np.exp(x).sum(1, keepdims=True)
    # LIBSVM's iteration stops at about this error.
    check_cases(
        [ml("SVMClassifier", "x", x.argmax(1), shares, **machine)], {"x": x}, axes=AXES, atol=5e-3
    )


def test_a_map_of_scores_is_a_tensor():
    x = random(3, 4)
    proto = model_of(
        nodes_of([ml("ZipMap", "x", x, classlabels_int64s=[5, 6, 7, 8])]), {"x": x}, axes=AXES
    )
    scores = helper.make_tensor_type_proto(TensorProto.FLOAT, [])
    entry = proto.graph.output[0].type.sequence_type.elem_type.map_type
    entry.key_type = TensorProto.INT64
    entry.value_type.CopyFrom(scores)
    assert np.array_equal(run(save(proto), [x])[0], x)


def test_refusals():
    for refused, phrases in [
        (ml("TreeEnsembleRegressor", "x", None), ["TreeEnsembleRegressor", "tree"]),
        (ml("LinearRegressor", "x", None, coefficients=random(3)), ["coefficients has 3 numbers"]),
    ]:
        assert_refused(model_of(nodes_of([refused]), {"x": random(2, 4)}), *phrases)


run_tests()

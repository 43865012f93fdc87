"""Holds nnc against ONNX Runtime on what skl2onnx exports by default.

    python scikit_learn_exports.py [NAME ...]

Needs `nnc` on the PATH, and scikit-learn, skl2onnx and onnxruntime, so it is not part of the test
suite.
"""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from skl2onnx import to_onnx
from sklearn import datasets, linear_model, neural_network, preprocessing, svm
from sklearn.base import BaseEstimator, clone
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.impute import SimpleImputer
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

Data = tuple[np.ndarray, np.ndarray]

TOLERANCE = 1e-4
CLASSIFIERS = {
    "logistic": linear_model.LogisticRegression(),
    "ridge": linear_model.RidgeClassifier(),
    "sgd": linear_model.SGDClassifier("log_loss", random_state=0),
    "discriminant": LinearDiscriminantAnalysis(),
    "bayes": GaussianNB(),
    "mlp": neural_network.MLPClassifier(max_iter=30, random_state=0),
    "svc_probabilities": svm.SVC(probability=True, random_state=0),
    **{f"svc_{name}": svm.SVC(kernel=name) for name in ["linear", "poly", "rbf", "sigmoid"]},
}
REGRESSORS = {
    "least_squares": linear_model.LinearRegression(),
    "poisson": linear_model.PoissonRegressor(),
    "svr": svm.SVR(),
    "one_class": svm.OneClassSVM(),
    "mlp_regressor": neural_network.MLPRegressor(max_iter=30, random_state=0),
}
TRANSFORMERS = {
    "standard": preprocessing.StandardScaler(),
    "min_max": preprocessing.MinMaxScaler(),
    "robust": preprocessing.RobustScaler(),
    "binarizer": preprocessing.Binarizer(),
    "polynomial": preprocessing.PolynomialFeatures(),
    "pca": PCA(3),
    "k_means": KMeans(3, random_state=0),
    **{f"norm_{name}": preprocessing.Normalizer(name) for name in ["l1", "l2", "max"]},
}


def models() -> Iterator[tuple[str, BaseEstimator, Data]]:
    cancer = datasets.load_breast_cancer(return_X_y=True)
    diabetes = datasets.load_diabetes(return_X_y=True)
    pixels, digits = datasets.load_digits(return_X_y=True)
    wines, kinds = datasets.load_wine(return_X_y=True)
    for name, classifier in CLASSIFIERS.items():
        scaled = make_pipeline(preprocessing.StandardScaler(), classifier)
        yield f"{name}_2", scaled, cancer
        yield f"{name}_3", scaled, (wines, kinds * 5 - 3)
    for name, estimator in (REGRESSORS | TRANSFORMERS).items():
        yield name, estimator, diabetes
    yield "linear_svc_2", svm.LinearSVC(), cancer
    yield "linear_svc_3", svm.LinearSVC(), (wines, kinds)
    yield "svc_not_scaled", svm.SVC(), cancer
    yield "svc_10", CLASSIFIERS["svc_rbf"], (pixels[:400], digits[:400])
    yield "svc_probabilities_10", CLASSIFIERS["svc_probabilities"], (pixels[:400], digits[:400])
    yield "imputer", SimpleImputer(), (np.where(np.eye(*wines.shape), np.nan, wines), kinds)
    yield "one_hot", preprocessing.OneHotEncoder(), (pixels[:, 1:4], digits)


def as_array(output: Any) -> np.ndarray:
    """ZipMap gives a dictionary for each sample."""
    return np.array([list(row.values()) for row in output]) if isinstance(output, list) else output


def error_of(estimator: BaseEstimator, data: Data, folder: Path) -> float:
    """The largest difference in any output, over that output's largest value."""
    x = data[0].astype(np.float32)
    model = to_onnx(clone(estimator).fit(x, data[1]), x[:1]).SerializeToString()
    answers = onnxruntime.InferenceSession(model).run(None, {"X": x})
    (folder / "model.onnx").write_bytes(model)
    np.save(folder / "x.npy", x)
    outputs = [f"-o{index}.npy" for index in range(len(answers))]
    subprocess.run(
        ["nnc", "run", "model.onnx", "--input", "x.npy", *outputs], cwd=folder, check=True
    )
    errors = []
    for index, answer in enumerate(map(as_array, answers)):
        result = np.load(folder / f"{index}.npy")
        assert result.shape == answer.shape, (result.shape, answer.shape)
        errors.append(np.abs(result - answer).max() / np.abs(answer).max())
    return float(np.max(errors))


def main() -> int:
    passed = True
    for name, estimator, data in models():
        if name in (sys.argv[1:] or [name]):
            with tempfile.TemporaryDirectory() as folder:
                error = error_of(estimator, data, Path(folder))
            print(f"{'ok' if error <= TOLERANCE else 'FAILED'}: {name}: {error:.1e}", flush=True)
            passed &= error <= TOLERANCE
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())

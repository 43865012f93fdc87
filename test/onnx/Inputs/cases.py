"""Small models as PyTorch and skl2onnx export them, with ONNX Runtime's answers.

python cases.py [FOLDER ...]
"""

import sys
from pathlib import Path

import numpy as np
from harness import run

for case in map(Path, sys.argv[1:]) if sys.argv[1:] else Path(__file__).parent.glob("cases/*"):
    print(case.name, flush=True)
    inputs, answers = (
        [np.load(path) for path in sorted(case.glob(f"{kind}_*.npy"))]
        for kind in ["input", "output"]
    )
    results = run(case / "model.onnx", inputs, outputs=len(answers))
    for actual, answer in zip(results, answers, strict=True):
        assert actual.shape == answer.shape, f"shape {actual.shape}, expected {answer.shape}"
        typical = np.median(np.abs(answer[np.isfinite(answer)]))
        np.testing.assert_allclose(actual, answer, rtol=1e-4, atol=5e-4 * typical)

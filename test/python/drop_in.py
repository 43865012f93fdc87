"""Runs two applications as published, on ONNX Runtime and then on nnc, and compares their answers.

pip install magika rapidocr_onnxruntime
python drop_in.py
"""

import json
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
LINES = ["Compile once, run anywhere", "Invoice 2048", "The quick brown fox jumps over the dog"]


def answers():
    """Each is a text and its score."""
    import numpy as np
    from magika import Magika
    from PIL import Image, ImageDraw, ImageFont
    from rapidocr_onnxruntime import RapidOCR

    files = sorted([*ROOT.glob("docs/*.md"), *ROOT.glob("runtime/*.cpp"), *ROOT.glob("scripts/*")])
    found = [(str(x.output.label), x.score) for x in Magika().identify_paths(files)]
    read = RapidOCR()
    for count, size in (1, (640, 200)), (3, (900, 400)):
        page = Image.new("RGB", size, "white")
        text = "\n\n".join(LINES[:count])
        ImageDraw.Draw(page).text((20, 30), text, "black", ImageFont.load_default(36))
        boxes, _ = read(np.asarray(page))
        assert len(boxes) == count
        found += [(text, float(score)) for _, text, score in boxes]
    return found


if len(sys.argv) > 1:
    sys.modules["onnxruntime"] = __import__(sys.argv[1])
    print(json.dumps(answers()))
else:
    expected, actual = (
        json.loads(subprocess.check_output([sys.executable, __file__, engine]))
        for engine in ("onnxruntime", "nnc")
    )
    assert [text for text, _ in actual] == [text for text, _ in expected]
    error = max(abs(a[1] - b[1]) for a, b in zip(actual, expected, strict=True))
    print(f"{len(actual)} equal answers, whose scores differ by at most {error:.1e}")
    assert error < 2e-3  # Where Magika is unsure, both engines are 1e-3 from float64.

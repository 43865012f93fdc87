#!/usr/bin/python3
"""Writes the examples' real data, from Debian packages that it unpacks without installing them."""

import argparse
import gzip
import re
import shutil
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import pandas
import rdata

PACKAGES = ["r-cran-aer", "r-cran-palmerpenguins", "python3-sklearn", "fortunes"]
R_LIBRARY = "usr/lib/R/site-library"
PHOTOGRAPHS = "usr/lib/python3/dist-packages/sklearn/datasets/images"
FORTUNES = "usr/share/games/fortunes"
TOPICS = ["computers", "food", "politics", "science", "sports"]
FASHION_MNIST = Path("/usr/share/datasets/fashion-mnist")


def unpack_packages(root: Path) -> None:
    subprocess.run(["apt-get", "download", "-qq", *PACKAGES], cwd=root, check=True)
    for package in root.glob("*.deb"):
        subprocess.run(["dpkg-deb", "--extract", package, root], check=True)


def write_houses(root: Path, folder: Path) -> None:
    parsed = rdata.parser.parse_file(root / R_LIBRARY / "AER/data/HousePrices.rda")
    houses = rdata.conversion.convert(parsed, default_encoding="ascii")["HousePrices"]
    columns = ["lotsize", "bedrooms", "bathrooms", "stories", "aircon", "price"]
    houses[columns].to_csv(folder / "houses.csv", index=False, float_format="%g")


def write_penguins(root: Path, folder: Path) -> None:
    """Leaves out birds with a missing value, and holds out every third of the others."""
    table = pandas.read_csv(root / R_LIBRARY / "palmerpenguins/extdata/penguins.csv")
    penguins = table.drop(columns=["island", "year"]).dropna()
    held_out = np.arange(len(penguins)) % 3 == 2
    penguins[~held_out].to_csv(folder / "penguins_train.csv", index=False)
    penguins[held_out].to_csv(folder / "penguins_test.csv", index=False)


def write_topics(root: Path, folder: Path, vocabulary: int = 4000, length: int = 64) -> None:
    """Holds out every fifth text. 0 is padding, 1 a rare word, and 2 the commonest one."""
    texts, labels = [], []
    for label, topic in enumerate(TOPICS):
        for text in (root / FORTUNES / topic).read_text().split("\n%\n"):
            if words := re.findall("[a-z]+", text.lower())[:length]:
                texts.append(words)
                labels.append(label)
    held_out = np.arange(len(texts)) % 5 == 4
    counts = Counter(word for row in np.flatnonzero(~held_out) for word in texts[row])
    ranks = {word: rank for rank, (word, _) in enumerate(counts.most_common(vocabulary - 2), 2)}
    rows = [[ranks.get(word, 1) for word in text] + [0] * (length - len(text)) for text in texts]
    for part, chosen in [("train", ~held_out), ("test", held_out)]:
        np.save(folder / f"topics_{part}.npy", np.array(rows, np.int32)[chosen])
        np.save(folder / f"topics_{part}_labels.npy", np.array(labels)[chosen])


def write_first_samples(name: str, count: int, folder: Path) -> None:
    content = gzip.decompress((FASHION_MNIST / f"{name}.gz").read_bytes())
    shape = np.frombuffer(content, ">u4", count=content[3], offset=4).copy()
    shape[0] = count
    values = content[4 + shape.nbytes :][: shape.prod()]
    (folder / name).write_bytes(content[:4] + shape.tobytes() + values)


def write_fashion(training_count: int, test_count: int, parent: Path) -> None:
    folder = parent / f"fashion_{training_count}"
    folder.mkdir(exist_ok=True)
    for part, count in [("train", training_count), ("t10k", test_count)]:
        write_first_samples(f"{part}-images-idx3-ubyte", count, folder)
        write_first_samples(f"{part}-labels-idx1-ubyte", count, folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as temporary:
        root = Path(temporary)
        unpack_packages(root)
        write_houses(root, folder)
        write_penguins(root, folder)
        write_topics(root, folder)
        for name in ["china.jpg", "flower.jpg"]:
            shutil.copy(root / PHOTOGRAPHS / name, folder)
    write_fashion(300, 2000, folder)
    write_fashion(3000, 1000, folder)


if __name__ == "__main__":
    main()

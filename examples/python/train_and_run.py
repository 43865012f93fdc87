#!/usr/bin/env python3
"""Trains a classifier on NumPy arrays, compiles it with its weights, and tests it."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import nnc

NET = Path(__file__).parent.parent / "rings.net"
BATCH = 32
rng = np.random.default_rng(0)


def rings(count: int) -> tuple[NDArray[np.float32], NDArray[np.int32]]:
    """Points near three concentric circles, and the circle of each."""
    labels = rng.integers(0, 3, count, np.int32)
    radius = 1 + labels + rng.normal(0, 0.15, count)
    angle = rng.uniform(0, 2 * np.pi, count)
    return np.stack([radius * np.cos(angle), radius * np.sin(angle)], 1, dtype=np.float32), labels


points, labels = rings(640)
trainer = nnc.Trainer(NET, batch=BATCH, optimizer="adam", lr=0.02)
trainer.measure(points, labels)  # The net's rbf layer takes its centres from the data.
for epoch in range(20):
    batches = rng.permutation(len(points)).reshape(-1, BATCH)
    losses = [trainer.step(points[rows], labels[rows]) for rows in batches]
    print(f"epoch {epoch + 1}: loss {np.mean(losses):.4f}")

model = nnc.compile(NET, weights=trainer.state_dict())
points, labels = rings(1000)
print(f"accuracy {np.mean(model(points).argmax(axis=1) == labels):.3f}")

#!/usr/bin/python3
"""Writes the examples' synthetic data: a training set and a test set for each task."""

import argparse
from pathlib import Path

import numpy as np
from numpy.random import Generator


def rings(random: Generator, count: int, stem: Path) -> None:
    """Points near circles of radius 1, 2 and 3."""
    ring = random.integers(3, size=count)
    radius = ring + 1 + random.normal(0, 0.1, count)
    angle = random.uniform(0, 2 * np.pi, count)
    names = np.array(["inner", "middle", "outer"])[ring]
    rows = np.column_stack([radius * np.cos(angle), radius * np.sin(angle), names])
    np.savetxt(f"{stem}.csv", rows, fmt="%s", delimiter=",", header="x,y,ring", comments="")


def solids(random: Generator, count: int, stem: Path) -> None:
    """Octahedra, balls and cubes, whose volumes and places are drawn alike."""
    norms_and_unit_volumes = [(1, 4 / 3), (2, 4 / 3 * np.pi), (np.inf, 8)]
    grid = np.moveaxis(np.indices([16, 16, 16]), 0, -1)
    labels = random.integers(3, size=count)
    volumes = []
    for label in labels:
        norm, unit_volume = norms_and_unit_volumes[label]
        radius = np.cbrt(random.uniform(150, 400) / unit_volume)
        volumes.append(np.linalg.norm(grid - random.uniform(6, 9, 3), norm, axis=-1) < radius)
    save_with_noise(random, np.array(volumes), labels, stem)


def sweeps(random: Generator, count: int, stem: Path) -> None:
    """Spectrograms of a tone that starts at any time, at one of 4 pitches, with one of 3 slopes."""
    labels = random.integers(12, size=count)
    kind = labels[:, None, None]
    band, frame = np.indices([40, 101])
    time = frame - random.uniform(0, 60, kind.shape)
    pitch = 8 + 8 * (kind // 3) + random.normal(0, 1, kind.shape)
    centre = pitch + (kind % 3 - 1) * 0.2 * (time - 20)
    energy = np.exp(-0.5 * (band - centre) ** 2) * (abs(time - 20) < 20)
    save_with_noise(random, energy, labels, stem)


def overdrive(random: Generator, count: int, stem: Path) -> None:
    """Plucked notes at 16 kHz, soft to loud and with some hiss, before and after `driven`."""
    time = np.arange(256)[:, None] / 16000
    harmonic = np.arange(1, 7)
    pitch = 80 * 2 ** random.uniform(0, 4, (count, 1, 1))
    phase = 2 * np.pi * (pitch * harmonic * time + random.random((count, 1, 6)))
    note = (np.sin(phase) * random.random((count, 1, 6)) / harmonic).sum(axis=2, keepdims=True)
    note *= np.exp(-time * random.uniform(0, 200, pitch.shape))
    note += random.normal(0, 0.1, note.shape) * random.random(pitch.shape)
    clean = note * random.random(pitch.shape) / abs(note).max(axis=1, keepdims=True)
    np.save(f"{stem}.npy", clean.astype(np.float32))
    np.save(f"{stem}_labels.npy", driven(clean).astype(np.float32))


def driven(clean: np.ndarray) -> np.ndarray:
    """Along axis 1: cuts the bass, clips softly and unevenly, then cuts the treble."""
    result = np.zeros_like(clean)
    bass = smooth = np.zeros_like(clean[:, 0])
    for step in range(clean.shape[1]):
        bass = bass + 0.1 * (clean[:, step] - bass)
        clipped = np.tanh(8 * (clean[:, step] - bass) + 0.3) - np.tanh(0.3)
        smooth = smooth + 0.5 * (0.7 * clipped - smooth)
        result[:, step] = smooth
    return result


def save_with_noise(random: Generator, samples: np.ndarray, labels: np.ndarray, stem: Path) -> None:
    np.save(f"{stem}.npy", (samples + random.normal(0, 0.1, samples.shape)).astype(np.float32))
    np.save(f"{stem}_labels.npy", labels)


def main() -> None:
    tasks = {task.__name__: task for task in [rings, solids, sweeps, overdrive]}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", choices=tasks, help="write just this task's data")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    for name in [options.only] if options.only else tasks:
        random = np.random.default_rng(0)
        tasks[name](random, 1200, options.folder / f"{name}_train")
        tasks[name](random, 300, options.folder / f"{name}_test")


if __name__ == "__main__":
    main()

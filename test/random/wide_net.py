"""Random networks that are wide enough for Winograd, bands, panels, threads and skipping zeros."""

import random

# It has no kink at which rounding could flip a gradient.
SMOOTH = "tanh"


def convolution(rng, rank):
    kernel = rng.choice([1, 2, 3, 3, 3, 5, 7])
    stride = rng.choice([1, 1, 1, 2])
    dilation = rng.choice([1, 1, 1, 2]) if stride == 1 else 1
    channels = rng.choice([8, 12, 17, 24, 40, 53, 72 if kernel < 5 else 16])
    pad = dilation * (kernel // 2)
    yield f"conv({channels}, {kernel}, stride={stride}, pad={pad}, dilation={dilation})"
    yield SMOOTH
    if rng.random() < 0.3:
        yield f"conv({channels}, 3, stride={rng.choice([1, 2])}, pad=1, groups={channels})"
    elif rank == 2 and rng.random() < 0.4:
        yield rng.choice(["avgpool(2, ceil=true)", "avgpool(3, stride=2, pad=1)"])


def convolutions(rng):
    rank = rng.choice([1, 2, 2, 2])
    shape = [rng.choice([3, 8, 13, 16]), *(rng.randint(9, 40) for _ in range(rank))]
    return shape, [step for _ in range(rng.randint(1, 3)) for step in convolution(rng, rank)]


def products(rng):
    """The ReLU comes first, where its kink is the same for all precisions."""
    sizes = [rng.choice([257, 509, 512, 600, 1021, 1031]) for _ in range(2)]
    return sizes[:1], ["relu", f"linear({sizes[1]})", SMOOTH, f"linear({rng.randint(1, 70)})"]


def net_text(shape, steps):
    axes = ", ".join(map(str, ["batch", *shape]))
    return f"net m(x: [{axes}]) {{\n  x |> {' |> '.join(steps)}\n  loss mse\n}}\n"


def sized_net(seed):
    """Convolutions on an image whose sides are run-time sizes, and the options that bound them."""
    (channels, *bounds), steps = convolutions(random.Random(seed))
    names = ["h", "w"][-len(bounds) :]
    options = [f"--max={name}={bound}" for name, bound in zip(names, bounds, strict=True)]
    return net_text([channels, *names], steps), options


def wide_net(seed):
    rng = random.Random(seed)
    return net_text(*rng.choice([convolutions] * 4 + [products])(rng))

"""The attributes and optional inputs of recurrent operators, against their formulas."""

import numpy as np
from harness import check, graph_of, model, node, random, run_tests
from side_by_side import case, check_cases

HIDDEN = 5
AXES = {"x": ["time", "batch", 3], "lengths": ["batch"], "h": [2, "batch", HIDDEN]}


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def weights(gates):
    rows = gates * HIDDEN
    return {"W": random(2, rows, 3), "R": random(2, rows, HIDDEN) / 2, "B": random(2, 2 * rows)}


def sequences():
    """What lies past a sample's length must not matter."""
    x, lengths = random(6, 4, 3), np.array([6, 1, 0, 4], "i")
    x[np.arange(6)[:, None] >= lengths] = np.nan
    return {"x": x, "lengths": lengths, "h": random(2, 4, HIDDEN)}


def both_ways(step, inputs, stored, parts=1):
    """`step` gets the product of its input, the recurrent product as a function, and the state."""
    x, lengths, start = inputs.values()
    outputs, last = np.zeros((len(x), *start.shape)), np.zeros((parts, *start.shape))
    for way, sample in np.ndindex(start.shape[:2]):
        w, r, (w_bias, r_bias) = stored["W"][way], stored["R"][way], np.split(stored["B"][way], 2)
        state = [start[way, sample].astype(float)] * parts
        for time in range(lengths[sample])[:: 1 - 2 * way]:
            state = step(
                w @ x[time, sample] + w_bias, lambda h, r=r, b=r_bias: r @ h + b, way, *state
            )
            outputs[time, way, sample] = state[0]
        last[:, way, sample] = state if lengths[sample] else 0
    return outputs, *last


def test_lstm():
    inputs, stored = sequences(), weights(4) | {"P": random(2, 3 * HIDDEN)}

    def step(coupled, limit):
        def gate(x):
            return sigmoid(np.clip(x, -limit, limit))

        def next_state(projected, product, way, h, c):
            i, o, f, g = np.split(projected + product(h), 4)
            to_i, to_o, to_f = np.split(stored["P"][way], 3)
            i = gate(i + to_i * c)
            c = (1 - i if coupled else gate(f + to_f * c)) * c + i * np.tanh(
                np.clip(g, -limit, limit)
            )
            return gate(o + to_o * c) * np.tanh(c), c

        return both_ways(next_state, inputs, stored, parts=2)

    names, both = "x W R B lengths h h P", {"direction": "bidirectional", "hidden_size": HIDDEN}
    cases = [
        case("LSTM", names, *step(False, np.inf), **both),
        case("LSTM", names, *step(True, 0.75), input_forget=1, clip=0.75, **both),
    ]
    check_cases(cases, inputs, stored, AXES, atol=2e-6)


def test_gru():
    inputs, stored = sequences(), weights(3)

    def step(resets_product):
        def next_state(projected, product, _way, h):
            z, r, _ = np.split(sigmoid(projected + product(h)), 3)
            kept = r * product(h)[-HIDDEN:] if resets_product else product(r * h)[-HIDDEN:]
            return [(1 - z) * np.tanh(projected[-HIDDEN:] + kept) + z * h]

        return both_ways(next_state, inputs, stored)

    names, both = "x W R B lengths h", {"direction": "bidirectional", "hidden_size": HIDDEN}
    cases = [case("GRU", names, *step(n), linear_before_reset=n, **both) for n in [0, 1]]
    check_cases(cases, inputs, stored, AXES, atol=2e-6)


def test_rnn_with_an_activation_for_each_direction():
    inputs, stored = sequences(), weights(1)

    def next_state(projected, product, way, h):
        total = projected + product(h)
        return [2 * np.tanh(total / 4) if way else np.maximum(total, total / 2)]

    attributes = {
        "direction": "bidirectional",
        "hidden_size": HIDDEN,
        "activations": ["LeakyRelu", "ScaledTanh"],
        "activation_alpha": [0.5, 2.0],
        "activation_beta": [0.25],
    }
    cases = [case("RNN", "x W R B lengths h", *both_ways(next_state, inputs, stored), **attributes)]
    check_cases(cases, inputs, stored, AXES, atol=1e-5)


def test_a_model_for_one_sample_takes_a_batch():
    inputs = {"x": random(6, 4, 3), "lengths": [6] * 4, "h": np.zeros((2, 4, HIDDEN))}
    stored = weights(1)
    every, last = both_ways(lambda x, product, _way, h: [np.tanh(x + product(h))], inputs, stored)
    nodes = [
        node("Transpose", "x", "steps", perm=[1, 0, 2]),
        node("RNN", "steps W R B", "every last", direction="bidirectional", hidden_size=HIDDEN),
        node("Transpose", "every", "y", perm=[2, 0, 1, 3]),
        node("Transpose", "last", "z", perm=[1, 0, 2]),
    ]
    proto = model(nodes, {"x": [1, 6, 3]}, stored, outputs=("y", "z"))
    assert "f32[7, batch" in graph_of(proto)
    expected = [every.transpose(2, 0, 1, 3), last.transpose(1, 0, 2)]
    check(proto, [inputs["x"].transpose(1, 0, 2).copy()], expected, "--batch", 3)


run_tests()

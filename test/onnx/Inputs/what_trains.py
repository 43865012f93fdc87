"""Which stored tensors fine-tuning changes."""

import subprocess
from pathlib import Path

import numpy as np
from compare import load_safetensors
from harness import assert_close, model, node, random, run, run_tests, save, stored
from onnx import StringStringEntryProto, ValueInfoProto

X, Y = random(8, 4, 4), random(8, 4, 4)
CAUSAL = np.tril(np.ones((4, 4)))


def train(proto, *options, epochs=1):
    """The weights, and what the command says about them."""
    np.save("x.npy", X)
    np.save("y.npy", Y)
    data = ["--data", "x.npy", "--labels", "y.npy", "--loss", "mse", "--weight-decay", "0.1"]
    command = ["nnc", "train", save(proto), *data, "--epochs", str(epochs), "-o", "tuned", *options]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    return load_safetensors("tuned"), result.stderr.splitlines()


def assert_trains(proto, before, trained):
    after, said = train(proto)
    assert after.keys() == before.keys(), after.keys()
    changed = [name for name in before if (after[name] != np.float32(before[name])).any()]
    assert changed == trained, changed
    lists = dict(line.split(": ", 1) for line in said if ": " in line)
    assert sorted(lists["training"].split(", ")) == sorted(trained), said
    assert set(lists["keeping fixed"].split(", ")) == before.keys() - set(trained), said


def chain(steps, tensors, constants=()):
    """Each step is an operator and its operands after the first."""
    names = ["x", *(f"h{i}" for i in range(len(steps) - 1)), "y"]
    nodes = [node("Constant", "", n, value=stored(n, tensors[n])) for n in constants]
    for (operator, *operands), x, y in zip(map(str.split, steps), names, names[1:], strict=False):
        nodes.append(node(operator, [x, *operands], y))
    initializers = {name: tensors[name] for name in tensors if name not in constants}
    return model(nodes, {"x": ["N", 4, 4]}, initializers)


def test_masks_stay():
    tensors = {
        "causal": CAUSAL,
        "penalty": (CAUSAL - 1) * 10,
        "sums": CAUSAL.T,
        "position": random(4, 4),
        "gain": np.ones(4),
        "token": np.zeros((1, 4, 4)),
    }
    steps = ["Mul gain", "Add token", "Add position", "Mul causal", "Add penalty", "MatMul sums"]
    assert_trains(chain(steps, tensors), tensors, ["position", "gain", "token"])


def test_the_ones_and_zeros_of_a_norm_without_weights_stay():
    tensors = {"ones": np.ones(2), "zeros": np.zeros(2), "w": random(4, 1), "b": random(4, 1)}
    shapes = {"groups": [0, 2, -1], "shape": [0, 4, 4]}
    steps = [
        "Reshape groups",
        "InstanceNormalization ones zeros",
        "Reshape shape",
        "Mul w",
        "Add b",
    ]
    for constants in [[], ["ones", "zeros"]]:
        assert_trains(chain(steps, tensors | shapes, constants), tensors, ["w", "b"])
    after, _ = train(chain(steps, tensors | shapes), "--reset", "ones", "--reset", "zeros")
    assert (after["ones"] == 1).all() and (after["zeros"] == 0).all()

    tensors = {"ones": np.ones(4), "zeros": np.zeros(4), "w": np.ones(4), "b": np.zeros(4)}
    steps = ["LayerNormalization ones zeros", "LayerNormalization w b"]
    assert_trains(chain(steps, tensors, ["ones", "zeros"]), tensors, ["w", "b"])


def add_metadata(message, field, key, value):
    """As bytes, because this version of the onnx package may not know the field."""

    def varint(number):
        return (
            bytes([number]) if number < 128 else bytes([number % 128 + 128]) + varint(number >> 7)
        )

    entry = StringStringEntryProto(key=key, value=value).SerializeToString()
    message.MergeFromString(varint(field << 3 | 2) + varint(len(entry)) + entry)


def test_what_pytorch_recorded_decides():
    tensors = {"table": random(4, 4), "val_1": random(4, 4), "val_2": np.eye(4), "gate": CAUSAL}
    proto = chain(["Add table", "Add val_1", "MatMul val_2", "Mul gate"], tensors)
    signature = """
# inputs
p_gate: PARAMETER target='gate'
p_fc_weight: PARAMETER target='fc.weight'
b_table: BUFFER target='table' persistent=True
b_waves: BUFFER target='waves' persistent=False
x: USER_INPUT
"""
    add_metadata(proto.graph, 16, "pkg.torch.export.ExportedProgram.graph_signature", signature)
    for name, sources in {"val_1": ["val_0", "waves"], "val_2": ["causal", "fc.weight"]}.items():
        value = ValueInfoProto(name=name)
        add_metadata(value, 4, "pkg.onnxscript.optimizer.folded_from", str(sources))
        proto.graph.value_info.append(value)
    assert_trains(proto, tensors, ["val_2", "gate"])


def test_files_in_which_a_mask_was_trained_keep_their_values():
    def masked(mask):
        return chain(["Mul gain", "Mul mask"], {"gain": np.ones(4), "mask": mask})

    drifted, _ = train(masked(CAUSAL + random(4, 4) / 10))
    # Nor did such a checkpoint say how many parameters were frozen.
    checkpoint = Path("tuned.checkpoint")
    checkpoint.write_bytes(checkpoint.read_bytes().replace(b"frozen", b"molten"))
    assert "moment1:mask" in load_safetensors(checkpoint)

    [answer] = run(save(masked(CAUSAL)), [X], "--weights", "tuned")
    assert_close(answer, X * drifted["gain"] * drifted["mask"])
    resumed, _ = train(masked(CAUSAL), "--resume", epochs=2)
    assert (resumed["mask"] == drifted["mask"]).all()
    assert (resumed["gain"] != drifted["gain"]).all()


run_tests()

"""Checks several nodes in one model, so that they are compiled once."""

import numpy as np
from harness import run, save, stored
from onnx import helper, numpy_helper


def declared(name, values, axes):
    element_type = numpy_helper.from_array(values).data_type
    return helper.make_tensor_value_info(name, element_type, axes.get(name, values.shape))


def model_of(nodes, inputs, constants=None, axes=None, opset=23):
    """Each output of each node is one of the model's. `axes` gives inputs symbolic shapes."""
    graph = helper.make_graph(
        nodes,
        "test",
        [declared(name, values, axes or {}) for name, values in inputs.items()],
        [helper.make_empty_tensor_value_info(name) for node in nodes for name in node.output],
        [stored(name, values) for name, values in (constants or {}).items()],
    )
    versions = {"": opset, "ai.onnx.ml": 1, "com.microsoft": 1}
    opsets = [helper.make_opsetid(*each) for each in versions.items()]
    return helper.make_model(graph, opset_imports=opsets)


def case(operator, inputs, *expected, **attributes):
    return operator, [name.strip("_") for name in inputs.split()], expected, attributes


def nodes_of(cases):
    nodes = []
    for operator, inputs, expected, attributes in cases:
        domain, _, name = operator.rpartition(".")
        outputs = [f"{name}{len(nodes)}_{index}" for index in range(len(expected))]
        nodes.append(helper.make_node(name, inputs, outputs, domain=domain, **attributes))
    return nodes


def bounds(inputs, axes):
    """Above the sizes of the data, or nnc would compile for just those."""
    sizes = {}
    for name, shape in axes.items():
        sizes |= dict(zip(shape, inputs[name].shape, strict=True))
    varying = [size for size in sizes if isinstance(size, str) and size not in ("N", "batch")]
    return [f"--max={size}={sizes[size] + 3}" for size in varying]


def check_cases(cases, inputs, constants=None, axes=None, opset=23, rtol=1e-5, atol=0.0):
    """Each element must be close to its own answer, with NaN and infinity in the same places."""
    proto = model_of(nodes_of(cases), inputs, constants, axes, opset)
    answers = [np.asarray(answer) for _, _, expected, _ in cases for answer in expected]
    results = run(
        save(proto), list(inputs.values()), *bounds(inputs, axes or {}), outputs=len(answers)
    )
    for output, result, answer in zip(proto.graph.output, results, answers, strict=True):
        assert result.shape == answer.shape, (output.name, result.shape, answer.shape)
        assert result.dtype.kind == answer.dtype.kind, (output.name, result.dtype)
        if answer.dtype.kind == "f":
            np.testing.assert_allclose(result, answer.astype("f"), rtol, atol, err_msg=output.name)
        else:
            np.testing.assert_array_equal(result, answer, output.name)

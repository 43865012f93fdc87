"""Skipped unless PyTorch is installed."""

import pickle

import pytest
from numpy.testing import assert_allclose

import nnc

torch = pytest.importorskip("torch")
nn = torch.nn


def test_a_module_at_other_sizes():
    torch.manual_seed(0)
    module = nn.Sequential(nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.Dropout(), nn.ReLU())
    model = nnc.compile(module, example_inputs=(torch.rand(1, 3, 8, 8),))
    assert module.training
    model = pickle.loads(pickle.dumps(model))
    for shape in (1, 3, 8, 8), (3, 3, 12, 5):
        x = torch.rand(shape, requires_grad=True)
        assert_allclose(model(x), module.eval()(x).detach(), atol=1e-5)


def test_inputs_by_name():
    class Product(nn.Module):
        def forward(self, left, right):
            return left @ right, left.sum()

    examples = {"left": torch.rand(2, 3), "right": torch.rand(3, 4)}
    model = nnc.compile(Product(), example_inputs=examples)
    left, right = torch.rand(5, 7), torch.rand(7, 2)
    product, total = model(right=right, left=left)
    assert_allclose(product, left @ right, 1e-5)
    assert_allclose(total, left.sum(), 1e-5)


def test_state_dicts_go_both_ways():
    module = nn.ModuleDict({"fc": nn.Linear(3, 2), "norm": nn.BatchNorm1d(2)})
    net = b"net n(x: [batch, 3]) { x |> fc: linear(2) |> norm: batchnorm }"
    trainer = nnc.Trainer(net, weights=module.state_dict(), loss="mse")
    x = torch.rand(4, 3)
    trainer.step(x, torch.rand(4, 2))
    module.load_state_dict({name: torch.from_numpy(w) for name, w in trainer.state_dict().items()})
    assert_allclose(trainer.predict(x), module.eval().norm(module.fc(x)).detach(), atol=1e-5)

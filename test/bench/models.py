"""The benchmark networks, as PyTorch modules with seeded weights."""

from collections import OrderedDict

import torch
from torch import nn
from transformer_models import encoder6, vit_s_16


def chain(**layers: nn.Module) -> nn.Module:
    return nn.Sequential(OrderedDict(layers))


def mlp() -> nn.Module:
    return chain(
        flat=nn.Flatten(),
        fc1=nn.Linear(784, 256),
        r1=nn.ReLU(),
        fc2=nn.Linear(256, 128),
        r2=nn.ReLU(),
        fc3=nn.Linear(128, 10),
    )


def lenet5() -> nn.Module:
    return chain(
        conv1=nn.Conv2d(1, 6, 5, padding=2),
        r1=nn.ReLU(),
        p1=nn.MaxPool2d(2),
        conv2=nn.Conv2d(6, 16, 5),
        r2=nn.ReLU(),
        p2=nn.MaxPool2d(2),
        flat=nn.Flatten(),
        fc1=nn.Linear(400, 120),
        r3=nn.ReLU(),
        fc2=nn.Linear(120, 84),
        r4=nn.ReLU(),
        fc3=nn.Linear(84, 10),
    )


def fashion_cnn() -> nn.Module:
    return chain(
        conv1=nn.Conv2d(1, 32, 3, padding=1),
        r1=nn.ReLU(),
        p1=nn.MaxPool2d(2),
        conv2=nn.Conv2d(32, 64, 3, padding=1),
        r2=nn.ReLU(),
        p2=nn.MaxPool2d(2),
        flat=nn.Flatten(),
        fc1=nn.Linear(3136, 128),
        r3=nn.ReLU(),
        fc2=nn.Linear(128, 10),
    )


def cifar_vgg() -> nn.Module:
    layers: dict[str, nn.Module] = {}
    for i, (cin, cout) in enumerate(
        [(3, 32), (32, 32), (32, 64), (64, 64), (64, 128), (128, 128)], 1
    ):
        layers[f"conv{i}"] = nn.Conv2d(cin, cout, 3, padding=1, bias=False)
        layers[f"bn{i}"] = nn.BatchNorm2d(cout)
        layers[f"r{i}"] = nn.ReLU()
        if i % 2 == 0:
            layers[f"p{i}"] = nn.MaxPool2d(2)
    return chain(**layers, flat=nn.Flatten(), fc=nn.Linear(2048, 10))


def audio_1d() -> nn.Module:
    layers: dict[str, nn.Module] = {}
    for i, cin in enumerate([40, 48, 48, 48], 1):
        layers[f"conv{i}"] = nn.Conv1d(cin, 48, 3, dilation=2 ** (i - 1))
        layers[f"t{i}"] = nn.Tanh()
    return chain(**layers, pool=nn.AdaptiveAvgPool1d(1), flat=nn.Flatten(), fc=nn.Linear(48, 12))


OWN = {
    build.__name__: build
    for build in [mlp, lenet5, fashion_cnn, audio_1d, cifar_vgg, vit_s_16, encoder6]
}


def untrained(name: str) -> nn.Module:
    """One of the networks above, or any of torchvision's classifiers."""
    if name in OWN:
        return OWN[name]()
    import torchvision

    # These two have extra heads for training, which no engine should be timed on.
    has_heads = name in ("googlenet", "inception_v3")
    options = {"aux_logits": False, "init_weights": False} if has_heads else {}
    return torchvision.models.get_model(name, **options)


def without_dropout(model: nn.Module) -> nn.Module:
    for name, layer in list(model.named_modules()):
        if isinstance(layer, nn.Dropout):
            model.set_submodule(name, nn.Identity())
    return model


def seeded(name: str, shape: tuple[int, ...]) -> nn.Module:
    """A network in eval mode whose every layer matters to its output.

    Default weights make a deep net's output nearly constant, which hides wrong
    layers; these keep the signal alive and give batch norm real statistics.
    """
    torch.manual_seed(0)
    model = untrained(name)
    for layer in model.modules():
        if isinstance(layer, (nn.modules.conv._ConvNd, nn.Linear)):
            nn.init.kaiming_normal_(layer.weight)
            if layer.bias is not None:
                nn.init.normal_(layer.bias, std=0.1)
        elif isinstance(layer, nn.modules.batchnorm._BatchNorm):
            nn.init.uniform_(layer.weight, 0.5, 1.5)
            nn.init.normal_(layer.bias, std=0.1)
            layer.momentum = None
        elif hasattr(layer, "layer_scale"):  # ConvNeXt's blocks start switched off.
            nn.init.uniform_(layer.layer_scale, 0.1, 0.5)
    with torch.no_grad():
        model.train()(torch.randn(4, *shape))
    return model.eval()

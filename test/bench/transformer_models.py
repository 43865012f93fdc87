"""Two transformers, with attention written in the two ways that published models use."""

import torch
from torch import Tensor, nn


def attend(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    """From [batch, heads, tokens, features] to [batch, tokens, heads * features]."""
    scores = queries @ keys.transpose(-2, -1) * queries.shape[-1] ** -0.5
    return (scores.softmax(-1) @ values).transpose(1, 2).flatten(2)


def feed_forward(width: int) -> nn.Module:
    return nn.Sequential(nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width))


class VisionBlock(nn.Module):
    """One projection gives queries, keys and values, and each norm comes before its layer."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.norm1, self.norm2 = nn.LayerNorm(width), nn.LayerNorm(width)
        self.qkv, self.out = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.mlp = feed_forward(width)

    def forward(self, x: Tensor) -> Tensor:
        qkv = self.qkv(self.norm1(x)).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        x = x + self.out(attend(*qkv.unbind(0)))
        return x + self.mlp(self.norm2(x))


class VisionTransformer(nn.Module):
    def __init__(self, width: int, heads: int, layers: int, patch: int) -> None:
        super().__init__()
        self.patches = nn.Conv2d(3, width, patch, stride=patch)
        self.class_token = nn.Parameter(torch.randn(1, 1, width))
        self.positions = nn.Parameter(torch.randn(1, (224 // patch) ** 2 + 1, width))
        self.blocks = nn.Sequential(*(VisionBlock(width, heads) for _ in range(layers)))
        self.norm, self.head = nn.LayerNorm(width), nn.Linear(width, 1000)

    def forward(self, image: Tensor) -> Tensor:
        patches = self.patches(image).flatten(2).transpose(1, 2)
        x = torch.cat([self.class_token.expand(image.shape[0], -1, -1), patches], 1)
        return self.head(self.norm(self.blocks(x + self.positions))[:, 0])


class EncoderLayer(nn.Module):
    """Three projections, and each norm comes after its layer, as in BERT."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.projections = nn.ModuleList(nn.Linear(width, width) for _ in range(3))
        self.out, self.mlp = nn.Linear(width, width), feed_forward(width)
        self.norm1, self.norm2 = nn.LayerNorm(width), nn.LayerNorm(width)

    def forward(self, x: Tensor) -> Tensor:
        qkv = [each(x).unflatten(2, (self.heads, -1)).transpose(1, 2) for each in self.projections]
        x = self.norm1(x + self.out(attend(*qkv)))
        return self.norm2(x + self.mlp(x))


def vit_s_16() -> nn.Module:
    return VisionTransformer(width=384, heads=6, layers=12, patch=16)


def encoder6() -> nn.Module:
    """The layers of MiniLM-L6, on tokens that are already embedded."""
    return nn.Sequential(*(EncoderLayer(width=384, heads=12) for _ in range(6)))

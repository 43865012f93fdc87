"""Writes the weights that main.cpp expects."""

import sys

import numpy as np
from weights import save_safetensors

save_safetensors(sys.argv[1], {"fc.weight": (np.arange(256 * 512) * 7 % 11 - 5).reshape(256, 512)})

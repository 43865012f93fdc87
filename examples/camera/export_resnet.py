"""Writes resnet18.onnx, from the published weights of timm/resnet18.a1_in1k.

It needs the packages torch, torchvision, onnxscript, safetensors and huggingface_hub.
"""

import torch
import torchvision
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file

model = torchvision.models.resnet18()
model.load_state_dict(load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors")))
torch.onnx.export(
    model.eval(), (torch.zeros(1, 3, 224, 224),), "resnet18.onnx", external_data=False
)

"""The paper's two fine-tuned backbones, with the preprocessing of its code. paper.toml names them."""

from typing import Any

from torchvision import models, transforms


def cub() -> tuple[Any, Any]:
    from pytorchcv.model_provider import get_model

    steps = [transforms.CenterCrop(224), transforms.ToTensor(), transforms.Normalize(0.5, 2.0)]
    return get_model("resnet18_cub", pretrained=True), transforms.Compose(steps)


def ham10000() -> tuple[Any, Any]:
    steps = [
        transforms.Resize(299),
        transforms.CenterCrop(299),
        transforms.ToTensor(),
        transforms.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225]),
    ]
    return models.inception_v3(aux_logits=False, transform_input=True, init_weights=False), transforms.Compose(steps)

"""A user's own model, data and loop."""

import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader
from torchvision import transforms
from torchvision.datasets import ImageFolder

NAMES = ["airplane", "frog", "truck"]
SCALE = transforms.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
PREPARE = transforms.Compose([transforms.Resize((24, 24)), transforms.ToTensor(), SCALE])


class Net(nn.Module):
    def __init__(self, outputs=3):
        super().__init__()
        torch.manual_seed(0)
        layers = [nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.ReLU(), nn.AdaptiveAvgPool2d(2), nn.Flatten()]
        self.body, self.head, self.gain = nn.Sequential(*layers, nn.Dropout(0.1)), nn.Linear(32, outputs), 1.0

    def forward(self, inputs):
        return self.head(self.body(self.gain * inputs))


def pictures(folder, transform=PREPARE):
    return ImageFolder(folder, transform)


def fitted(model, dataset, steps=12):
    inputs, labels = next(iter(DataLoader(dataset, len(dataset))))[:2]
    optimiser = torch.optim.Adam(model.parameters(), 0.02)
    for _ in range(steps):
        optimiser.zero_grad()
        nn.functional.cross_entropy(model(inputs), labels).backward()
        optimiser.step()
    return model


def loop(model, dataset):
    """The logits and the labels."""
    training = model.training
    with torch.no_grad():
        batches = [(model.eval()(batch[0]), batch[1]) for batch in DataLoader(dataset, 16)]
    model.train(training)
    return tuple(
        torch.cat([getattr(one, "logits", one) for one in part]).numpy() for part in zip(*batches, strict=True)
    )


def assert_same(rows, logits, labels, names=NAMES):
    own = np.eye(logits.shape[1], dtype=bool)[labels]
    assert rows["label"].tolist() == [names[at] for at in labels]
    assert rows["prediction"].tolist() == [names[at] for at in logits.argmax(axis=1)]
    np.testing.assert_allclose(rows["margin"], logits[own] - np.where(own, -np.inf, logits).max(axis=1), atol=1e-4)

"""PCBM-h's residual against Adam, on one thread. In each row both sides minimise the same objective."""

from collections.abc import Iterator

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.harness import Result, Settings, speedup, timed
from benchmarks.solver import Case, load_case, objective
from pcbm.core.bottleneck import Rule
from pcbm.core.tasks import Task
from pcbm.model.fitting import Rows, fit_bottleneck
from pcbm.model.fitting.fit import add_residual
from pcbm.solvers import fit_ridge

PEER = "Adam, 20 epochs at batch 64"


def train_with_adam(case: Case, offset: np.ndarray, penalty: float) -> tuple[np.ndarray, np.ndarray]:
    """The original recipe, without a DataLoader and with the concept logits computed beforehand."""
    import torch

    torch.set_num_threads(1)
    torch.manual_seed(0)
    vectors, labels, frozen = torch.tensor(case.vectors), torch.tensor(case.labels), torch.tensor(offset)
    layer = torch.nn.Linear(vectors.shape[1], offset.shape[1])
    optimiser = torch.optim.Adam(layer.parameters(), lr=0.01)
    for _ in range(20):
        for batch in torch.randperm(len(labels)).split(64):
            optimiser.zero_grad()
            loss = torch.nn.functional.cross_entropy(frozen[batch] + layer(vectors[batch]), labels[batch])
            (loss + penalty / 2 * layer.weight.square().sum()).backward()
            optimiser.step()
    return layer.weight.detach().numpy(), layer.bias.detach().numpy()


def race(case: Case, offset: np.ndarray, penalty: float, name: str, tols: list[float]) -> Iterator[Result]:
    def loss(weights: np.ndarray, bias: np.ndarray) -> float:
        return objective(offset + case.vectors @ weights.T + bias, case.labels, weights, penalty, l1_ratio=0)

    theirs, layer = timed(lambda: train_with_adam(case, offset, penalty), 3)
    for tol in tols:
        problem = {"loss": "softmax", "penalty": penalty, "offset": offset, "tol": tol}
        ours, fit = timed(lambda: fit_ridge(case.vectors, case.targets, **problem), 3)  # noqa: B023
        mine, other = loss(fit.weights, fit.bias), loss(*layer)
        measured = f"{speedup(ours, theirs)}, loss {mine:.4f} against {other:.4f}"
        met = theirs / ours >= 5 and mine < other
        yield Result(f"{name} ({penalty:.1e}), tol={tol:g}", PEER, measured, "≥ 5× at a lower loss", met)


def run(settings: Settings) -> Iterator[Result]:
    case = load_case(settings, 10)
    rows = Rows(Task.from_labels([(str(label),) for label in case.labels]), case.features, case.targets, case.vectors)
    name = f"Residual, {len(rows):,} × {case.vectors.shape[1]}"
    with threadpool_limits(1):
        names = [str(column) for column in range(case.features.shape[1])]
        concepts = fit_bottleneck(rows, names, Rule(penalty=case.penalty, standardize=False))
        offset = concepts.logits(case.features).astype(np.float32)
        searching, hybrid = timed(lambda: add_residual(concepts, rows))
        yield from race(case, offset, hybrid.rule.residual_penalty, f"{name}, at the penalty that we choose", [1e-5])
        original = 2 * 0.01 / (case.vectors.shape[1] * offset.shape[1])  # 0.01 × mean(W²)
        yield from race(case, offset, original, f"{name}, at the original code's penalty", [0.1, 1e-5])
    yield Result(f"{name}, with the search for its penalty", "-", f"{searching:.3g} s", "-", None)

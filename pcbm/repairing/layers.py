"""Remedies for a backbone's own head: the recipes for its last layer, their penalties, and the attributes to use."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from embedstore.feedback import track
from pcbm.core.bottleneck import Linear
from pcbm.core.scaling import USUAL_PENALTY
from pcbm.repairing.fitting import Features, Fitter, Recipe, softmax_logits, temperature
from pcbm.repairing.objections import BEARABLE_LOSS
from pcbm.repairing.problems import Target
from pcbm.repairing.trials import Bench, Trial

# Against the mean loss, on vectors of unit variance. The search starts from the strongest.
_PENALTIES = tuple(3.0**-step for step in range(9))
_MOST_OF_IT = 0.95  # of the fall in loss. A stronger penalty serves better the groups that nobody found
_WORTH_IT = 0.01  # in cost, for one more attribute

REFIT = Recipe("refit", 0, offset=False, targeted=False)
CONTROL = Recipe("balance-classes", 0.5, offset=True, targeted=False)
USUAL = Recipe("balance", 0.5, offset=True)
OFFSET = Recipe("offset", 0, offset=True)
RECIPES = [CONTROL, USUAL, OFFSET, Recipe("correct", 0.5, offset=True, anchored=True)]


def layer_trials(bench: Bench, features: Features) -> Iterator[Trial]:
    """Each recipe that the items allow."""
    unseen = not bench.seen[bench.judging].any()  # on its training items, the subject would flatter what builds on it
    for recipe in track(RECIPES, "Trying remedies"):
        if (unseen or not recipe.anchored) and (bench.targets or recipe.anchored or not recipe.targeted):
            yield trial(bench, features, recipe)


def plain_refit(bench: Bench, features: Features) -> np.ndarray:
    """The held-out logits of the best layer that ignores the attributes."""
    return trial(bench, features, REFIT, share=1).logits


def trial(
    bench: Bench,
    features: Features,
    recipe: Recipe,
    penalties: Sequence[float] = _PENALTIES,
    share: float = _MOST_OF_IT,
) -> Trial:
    """The held-out loss chooses the penalty, since every item has a say in that and only a few in the worst slice.

    Each fold keeps the logits of the penalty that the other folds would choose.
    """
    fitter, tried, losses = Fitter(bench, features, recipe), [], []
    paths, count = [fitter.path(rows) for rows in bench.splits()], bench.fold.max() + 1
    for penalty in penalties:
        layers = [path(penalty) for path in paths]
        logits, wholes = bench.held_out_logits(layers), list(map(fitter.whole, layers))
        losses.append(np.bincount(bench.fold, fitter.losses(logits) * bench.judging, count))
        tried.append(logits if wholes[0] is layers[0] else bench.held_out_logits(wholes))
        if _enough(np.sum(losses, axis=1), share) < len(losses) - 1:
            break
    totals, logits = np.sum(losses, axis=1), np.zeros_like(tried[0])
    for number, own in enumerate(np.transpose(losses)):
        logits[bench.fold == number] = tried[_enough(totals - own, share)][bench.fold == number]
    return Trial(recipe.name, logits, partial(_finish, fitter, penalties[_enough(totals, share)], logits))


def _enough(losses: np.ndarray, share: float) -> int:
    """The strongest penalty that gives this share of what the loss can fall."""
    falls = losses[0] - losses
    return int(np.argmax(falls >= share * falls.max()))


def useful_targets(bench: Bench, features: Features, kept: Sequence[Target]) -> list[Target]:
    """Those beyond `kept` that lower the cost and hardly raise the mean error of the slices.

    An attribute that is part of what makes a class lifts its own worst slice too, but at the expense of all the others.
    """

    def logits(targets: Sequence[Target], recipe: Recipe = USUAL) -> np.ndarray:
        return trial(replace(bench, targets=targets), features, recipe, [USUAL_PENALTY]).logits

    useful, candidates = list(kept), [target for target in bench.targets if target not in kept]
    if len(bench.targets) == 1 or not candidates:
        return list(bench.targets)
    best = logits(useful) if useful else logits(bench.targets, CONTROL)
    for target in track(candidates, "Trying attributes"):
        tried, judge = logits([*useful, target]), replace(bench, targets=[*useful, target])
        gain, loss = judge.cost(best) - judge.cost(tried), judge.mean_error(tried) - judge.mean_error(best)
        if (gain > _WORTH_IT > loss) if useful else (gain > 0 and loss < BEARABLE_LOSS):
            useful, best = [*useful, target], tried
    return useful or candidates[:1]


def cautious_layer(bench: Bench, features: Features, rows: np.ndarray) -> Linear:
    """The offset's layer under the strongest penalty, from the items under a mask."""
    fitter = Fitter(bench, features, OFFSET)
    return fitter.whole(fitter.path(rows)(_PENALTIES[0]))


def _finish(fitter: Fitter, penalty: float, held_out: np.ndarray) -> Linear:
    """A penalty leaves logits too small, so the held-out ones set their scale. That changes no decision."""
    bench = fitter.bench
    layer = fitter.whole(fitter.path(np.ones(len(held_out), bool), final=True)(penalty))
    if bench.task.kind == "multilabel":
        return layer
    classes = bench.truth[bench.judging].argmax(axis=1)
    logits = softmax_logits(bench.task, held_out[bench.judging])
    scale = temperature(logits, np.zeros_like(logits), classes, np.ones(len(classes)))
    return Linear(scale * layer.weights, scale * layer.bias)

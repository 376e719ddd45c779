"""`train`, `evaluate`, `compare` and `check`, which take either a store or objects in memory."""

import inspect
from collections.abc import Callable, Mapping
from functools import wraps
from pathlib import Path
from typing import Any, ParamSpec, Protocol, TypeVar, cast, overload

from embedstore import StoreLike
from embedstore.errors import InputError
from pcbm.core.options import with_defaults
from pcbm.notebook.options import ModelOptions
from pcbm.notebook.reading import Opened, Purpose, open_objects
from pcbm.scoring import check as checking
from pcbm.scoring import compare as comparing
from pcbm.scoring import evaluate as evaluating
from pcbm.training import workflow as training

OfStore = ParamSpec("OfStore")
OfObjects = ParamSpec("OfObjects")
Result = TypeVar("Result", covariant=True)


class Job(Protocol[OfStore, OfObjects, Result]):
    @overload
    def __call__(self, *arguments: OfStore.args, **given: OfStore.kwargs) -> Result: ...
    @overload
    def __call__(self, *arguments: OfObjects.args, **given: OfObjects.kwargs) -> Result: ...


def _either(
    of_store: Callable[OfStore, Result], of_objects: Callable[OfObjects, Result]
) -> Job[OfStore, OfObjects, Result]:
    @wraps(of_store)
    def job(*arguments: Any, **given: Any) -> Result:
        has_store = isinstance(arguments[0], StoreLike) if arguments else "data" not in given
        if not has_store and "data" not in given and len(arguments) < 2:
            raise InputError(
                f"{of_store.__name__} takes a Store first, or else a model and its data, as diagnose does."
            )
        return (of_store if has_store else of_objects)(*arguments, **given)

    summary, _, rest = (inspect.getdoc(of_store) or "").partition("\n\n")
    job.__doc__ = f"{summary}\n\n{inspect.getdoc(of_objects)}\n\n{rest}"
    return cast(Job[OfStore, OfObjects, Result], job)


def _open(models: list[Any], data: Any, given: dict[str, Any], purpose: Purpose) -> Opened:
    """Takes its own options out of `given`. An audit in hand brings its store."""
    if hasattr(given.get("audit"), "store"):
        given.setdefault("store", given["audit"].store)
        given["audit"] = given["audit"].name
    own = {name: value for name, value in given.items() if name in ModelOptions.__annotations__}
    for name in own:
        del given[name]
    return open_objects(models, data, with_defaults(ModelOptions, own), purpose)


def _scored_split(opened: Opened) -> str:
    splits = {item.split for item in opened.held.items}
    return next((one for one in ("test", "val") if one in splits), "train")


def _evaluate(model: Any, data: Any, **given: Any) -> evaluating.Evaluation:
    """`evaluate(model, data)` takes what `diagnose` takes. It scores the test split, or else the val split."""
    opened = _open([model], data, given, "val")
    return evaluating.evaluate(opened.held.store, opened.subjects[0], **{"split": _scored_split(opened), **given})


def _compare(old: Any, new: Any, data: Any, **given: Any) -> comparing.Compared:
    """`compare(old, new, data)` takes two models and data as `diagnose` does."""
    described = {"describer": given.get("describer")}
    opened = _open([old, new], data, given, "val")
    first, second = opened.subjects
    return comparing.compare(opened.held.store, first, second, **{"split": _scored_split(opened), **described, **given})


def _check(
    model: Any, data: Any, rules: str | Path | Mapping[str, Any] | checking.Rules, *, baseline: Any = None, **given: Any
) -> checking.Checked:
    """`check(model, data, rules, baseline=None)` takes models and data as `diagnose` does, and rules as a dict too."""
    if isinstance(rules, Mapping):
        audit = rules.get("audit")
        given |= {"audit": audit} if hasattr(audit, "store") else {}
        rules = checking.rules_of({**rules, "audit": getattr(audit, "name", audit)}, "The dict of rules")
    said = rules if isinstance(rules, checking.Rules) else checking.read_rules(Path(rules))
    given.setdefault("trained_on", said.trained_on)
    opened = _open(
        [model] if baseline is None else [model, baseline], data, given, "test" if said.split == "test" else "val"
    )
    given.pop("audit", None)
    subject, *old = opened.subjects
    return checking.check(opened.held.store, rules, baseline=next(iter(old), None), model=subject, **given)


def _train(model: Any, data: Any, **given: Any) -> training.Trained:
    """`train(model, data)` fits concepts on the vectors of a module, with data as for `diagnose`."""
    opened = _open([model], data, given, "train")
    (subject,) = opened.subjects
    if subject.kind == "predictions" and given.get("mimic"):
        raise InputError(f"Only the answers of {subject.name} are here, so there is no head to mimic. Give a module.")
    return training.train(opened.held.store, dataset=subject.dataset, backbone=subject.space, **given)


evaluate = _either(evaluating.evaluate, _evaluate)
compare = _either(comparing.compare, _compare)
check = _either(checking.check, _check)
train = _either(training.train, _train)

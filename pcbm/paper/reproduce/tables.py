"""The views that are tables. Each takes an exhibit's finished runs and the paper's figures for it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from embedstore.errors import listing
from pcbm.paper.reproduce.grids import Entry, Grid, pivot
from pcbm.paper.reproduce.runs import Outcome

Outcomes = Sequence[Outcome]
Published = Mapping[str, Any]

_METRICS = {"accuracy": "accuracy", "auroc": "AUROC", "map": "mean average precision"}
_MODELS = {"original": "Original model", "pcbm": "PCBM", "hybrid": "PCBM-h"}
_EDIT_SCORES = {"accuracy": "Accuracy", "balanced": "Balanced accuracy", "shifted": "Shifted class"}
_STUDY_SCORES = {"shifted": "Shifted class", "overall": "All classes"}
_STRATEGIES = {
    "unedited": "Unedited",
    "random": "Random",
    "user": "User",
    "greedy": "Greedy",
    "greedy-oracle": "Greedy (oracle)",
}
_GAPS = {"gap": "Gap", "standardized_gap": "Standardised gap", "auroc": "AUROC"}
_BANKS = {"cav": "CAVs", "text": "Text", "random": "Random"}
_OVER_SEEDS = "± is the standard deviation over seeds."


def scores(outcomes: Outcomes, published: Published) -> list[Grid]:
    entries, metrics = [], dict[str, dict[str, None]]()
    for one in outcomes:
        case, result = one.job.case.name, one.result
        metrics.setdefault(_METRICS[result["metric"]], {})[case] = None
        entries += [Entry(one, (_MODELS[model],), case, score) for model, score in result["scores"].items()]
        if "nec" in result:
            entries.append(Entry(one, ("Weights a class",), case, result["nec"], ".1f"))
            entries.append(Entry(one, ("Concepts in the bank",), case, result["concepts"], ".0f", float("nan")))
    named = "; ".join(f"{metric} for {', '.join(cases)}" for metric, cases in metrics.items())
    caption = f"Test {named if len(metrics) > 1 else next(iter(metrics))}. {_OVER_SEEDS}"
    return [pivot(entries, ("Model",), caption, published=published)]


def sweep(outcomes: Outcomes, published: Published) -> list[Grid]:
    entries = [
        Entry(one, (one.job.case.name, label), f"λ = {point['lam']:.3g}", point[key]["mean"], format)
        for one in outcomes
        for key, label, format in (("score", _METRICS[one.result["metric"]], ".3f"), ("nec", "weights a class", ".1f"))
        for point in one.result["points"]
    ]
    caption = f"Test scores. λ is divided by concepts × classes. {_OVER_SEEDS}"
    return [pivot(entries, ("Data", "Measure"), caption, published=published)]


def shift_scores(outcomes: Outcomes, published: Published) -> list[Grid]:
    measures = ("overall", "All classes", ".3f"), ("shifted", "Shifted class", ".3f"), ("concepts", "Concepts", ".0f")
    entries = [
        Entry(one, (label,), one.job.case.name, one.result[key], format)
        for one in outcomes
        for key, label, format in measures
    ]
    return [pivot(entries, ("Measure",), f"Test accuracy of the unedited model. {_OVER_SEEDS}", published=published)]


def gap(outcomes: Outcomes, published: Published) -> list[Grid]:
    def entries(key: str, label: str) -> Iterator[Entry]:
        for one in outcomes:
            kinds = [bank["kind"] for bank in one.result["banks"]]
            for bank in one.result["banks"]:
                name = _BANKS.get(bank["kind"], bank["bank"]) if kinds.count(bank["kind"]) == 1 else bank["bank"]
                yield Entry(one, (label, name), one.job.case.name, bank[key]["mean"], spread=bank[key]["deviation"])

    caption = "Mean ± standard deviation over concepts, on items that no CAV was fitted on, averaged over seeds."
    found = [entry for key, label in _GAPS.items() for entry in entries(key, label)]
    return [pivot(found, ("Measure", "Concepts"), caption, published=published)]


def editing(outcomes: Outcomes, published: Published) -> list[Grid]:
    def entries(runs: Outcomes) -> Iterator[Entry]:
        for one in runs:
            before = one.result["methods"]["unedited"]
            for method, after in one.result["methods"].items():
                for key, label in _EDIT_SCORES.items():
                    yield Entry(one, (method,), label, after[key])
                    if method != "unedited":
                        yield Entry(one, (method,), f"{label}, gain", after[key] - before[key], "+.3f")

    columns = [name for label in _EDIT_SCORES.values() for name in (label, f"{label}, gain")]
    caption = "Test accuracy, and its gain over the unedited model. ± is the standard error over scenarios."
    options: dict[str, Any] = {"published": published, "over": "scenario", "error": True, "columns": columns}
    return [pivot(entries(runs), ("Edit",), title + caption, **options) for title, runs in _by_case(outcomes)]


def editing_by_scenario(outcomes: Outcomes, published: Published) -> list[Grid]:
    return [
        pivot(
            (
                Entry(one, (one.job.scenario or "",), method, after[key])
                for one in runs
                for method, after in one.result["methods"].items()
            ),
            ("Scenario",),
            f"{title}Test accuracy on {subject}. ± is the standard error over seeds.",
            published=published if key == "accuracy" else None,
            error=True,
        )
        for title, runs in _by_case(outcomes)
        for key, subject in (("accuracy", "all items"), ("shifted", "the shifted class"))
    ]


def groups(outcomes: Outcomes, published: Published) -> list[Grid]:
    entries = [
        Entry(one, (one.job.case.name, method), label, after[key])
        for one in outcomes
        for method, after in one.result["methods"].items()
        for key, label in (("accuracy", "All items"), ("worst", "Worst group"))
    ]
    caption = f"Test accuracy. {_OVER_SEEDS}"
    if idle := [one.job.title for one in outcomes if not one.result["removed"]]:
        caption += f" The edits that remove concepts leave out {listing(idle)}, where no concept of the topics is used."
    return [pivot(entries, ("Case", "Remedy"), caption)]


def study(outcomes: Outcomes, published: Published) -> list[Grid]:
    grids = []
    for title, runs in _by_case(outcomes):
        counted = _answered_first(runs, lambda one: one.job.recipe)
        entries = [
            entry
            for layer in ("pcbm", "hybrid")
            for key, label in _STUDY_SCORES.items()
            for one in counted
            for entry in _trials(one, layer, key, (_MODELS[layer], label))
        ]
        caption = f"{title}Test accuracy. ± is the standard deviation over scenarios. {_participation(runs)}"
        columns = list(_STRATEGIES.values())
        grids.append(pivot(entries, ("Model", "Items"), caption, published=published, over="scenario", columns=columns))
    return grids


def study_by_scenario(layer: str) -> Callable[[Outcomes, Published], list[Grid]]:
    def view(outcomes: Outcomes, published: Published) -> list[Grid]:
        return [
            pivot(
                (
                    entry
                    for key, label in _STUDY_SCORES.items()
                    for one in _answered_first(runs, lambda one: (one.job.recipe, one.job.scenario))
                    for entry in _trials(one, layer, key, (label, one.job.scenario or ""))
                ),
                ("Items", "Scenario"),
                f"{title}Test accuracy of the {_MODELS[layer]}. {_OVER_SEEDS} {_participation(runs)}",
                published=published,
                columns=list(_STRATEGIES.values()),
            )
            for title, runs in _by_case(outcomes)
        ]

    return view


def _trials(outcome: Outcome, layer: str, key: str, row: tuple[str, ...]) -> Iterator[Entry]:
    for trial in outcome.result["trials"]:
        if trial["layer"] == layer:
            # The paper's baselines prune as many concepts as its users did.
            comparable = trial["strategy"] == "unedited" or outcome.result["users"] > 0
            yield Entry(outcome, row, _STRATEGIES[trial["strategy"]], trial[key], comparable=comparable)


def _answered_first(outcomes: Outcomes, group: Callable[[Outcome], object]) -> Outcomes:
    """Where people have answered, only the models that they saw count, so that all columns are of the same models."""
    answered = {group(one) for one in outcomes if one.result["users"]}
    return [one for one in outcomes if one.result["users"] or group(one) not in answered]


def _participation(outcomes: Outcomes) -> str:
    answers = sum(one.result["users"] for one in outcomes)
    if answers:
        return f"Answers from people: {answers}. Rows with answers cover only the models that were asked about."
    return "Nobody has answered, so the User column is empty, and the others prune from 1 to 6 concepts."


def _by_case(outcomes: Outcomes) -> list[tuple[str, Outcomes]]:
    """The runs of each case and penalty, with words to start a caption where there are several."""
    groups: dict[str, list[Outcome]] = {}
    for one in outcomes:
        groups.setdefault(one.job.case.name + (f", penalty {one.job.penalty:g}" if one.job.penalty else ""), []).append(
            one
        )
    return [(f"{name}. " if len(groups) > 1 else "", runs) for name, runs in groups.items()]


TABLES: dict[str, Callable[[Outcomes, Published], list[Grid]]] = {
    "scores": scores,
    "sweep": sweep,
    "shift-scores": shift_scores,
    "gap": gap,
    "editing": editing,
    "editing-by-scenario": editing_by_scenario,
    "groups": groups,
    "study": study,
    "study-pcbm": study_by_scenario("pcbm"),
    "study-hybrid": study_by_scenario("hybrid"),
}

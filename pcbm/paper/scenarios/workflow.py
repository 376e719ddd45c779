"""Build shifted tasks from a stored multi-label dataset, and compare the edits on them."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from dataclasses import replace as changed
from functools import partial
from typing import TYPE_CHECKING, Any, Unpack

from embedstore.concepts import label_concepts
from embedstore.core import ConceptBank, Embeddings
from embedstore.errors import InputError, not_found
from embedstore.feedback import note, track
from embedstore.spelling import option
from pcbm.core.brief import brief
from pcbm.core.options import part, with_defaults
from pcbm.model.estimator import PCBM
from pcbm.paper.options import BuildOptions, DrawOptions, TableOptions
from pcbm.paper.scenarios import Run, Scenario, Shift, Summary, run_methods, summarise
from pcbm.paper.scenarios.shifts import FEWEST
from pcbm.paper.scenarios.tables import COLUMNS

if TYPE_CHECKING:
    from embedstore import StoreLike


Banks = Sequence[str | ConceptBank]
Fit = Callable[[ConceptBank, Embeddings, int], PCBM]  # from a bank, training items and a seed


@dataclass(frozen=True)
class ReadyMade:
    """A stored dataset whose train and test splits already differ in context, as MetaShift's folders do."""

    dataset: str
    label: str  # the shifted class
    concept: str  # its context in training; the bank must have it


@dataclass(frozen=True)
class Built:
    """A scenario that was saved as a dataset."""

    dataset: str
    bank: str | None
    scenario: str
    label: str
    concept: str
    train: dict[str, int]  # items by class
    test: dict[str, int]


@brief
@dataclass(frozen=True)
class EditingTable:
    """Every method's scores in every scenario."""

    summaries: list[Summary]  # by scenario (Table 12), then over all of them (Table 3)
    runs: list[Run]


def build_scenario(store: "StoreLike", scenario: Scenario, **given: Unpack[BuildOptions]) -> Built:
    """Save the scenario as a dataset, and its bank under the same name. Embeds nothing."""
    options = with_defaults(BuildOptions, given)
    banks, replace, seed = options["banks"], options["replace"], options["seed"]
    data = store.embeddings(options["dataset"], options["backbone"])
    scenario = scenario.completed(data)
    shift = _draw(scenario, data, seed, options["each"], announce=True)
    name = options["name"] or _fresh_name(store, f"{scenario.label}-{scenario.context}")
    if name == data.dataset:
        raise InputError(
            f"The scenario would replace {name!r}, which it is drawn from. Choose another {option('name')}."
        )
    bank = None
    if options["with_bank"]:
        store.artifacts.claim("bank", name, name, replace=replace)
        bank = _scenario_bank(store, _merged(store, banks, data), scenario, data, seed, own_cav=not banks)
    items = [
        changed(item, labels=labels, split=split)
        for split, side in (("train", shift.train), ("test", shift.test))
        for item, labels in zip(store.items(data.dataset, ids=side.ids.tolist()), side.labels, strict=True)
    ]
    store.derive(name, data.dataset, items, replace=replace)
    if bank is not None:
        store.concepts.save(changed(bank, name=name), replace=replace)
    counts = _counts(shift.train), _counts(shift.test)
    return Built(name, None if bank is None else name, shift.name, shift.label, shift.concept, *counts)


def editing_table(
    store: "StoreLike",
    scenarios: Sequence[Scenario | ReadyMade],
    settings: Mapping[str, Any] | None = None,
    *,
    fit: Fit | None = None,
    **given: Unpack[TableOptions],
) -> EditingTable:
    """Train on each scenario and seed with `PCBM(bank, **settings)`, or with `fit`, and edit. Saves nothing."""
    options, settings = with_defaults(TableOptions, given), settings or {}
    methods, seeds = options["methods"] or COLUMNS, range(options["seed"], options["seed"] + options["seeds"])
    PCBM(**settings).check_settings()
    for method in methods:
        if method not in COLUMNS:
            raise not_found("method", method, COLUMNS)

    def train(bank: ConceptBank, seed: int, data: Embeddings) -> PCBM:
        return fit(bank, data, seed) if fit else PCBM(bank, **{**settings, "seed": seed}).fit(data)

    drawn = shifts(store, scenarios, seeds, **part(DrawOptions, options))
    runs = []
    for shift, bank, seed in track(drawn, "Editing", len(scenarios) * len(seeds)):
        runs += run_methods(shift, partial(train, bank, seed), seed, methods)
    return EditingTable(summarise(runs), runs)


def shifts(
    store: "StoreLike", scenarios: Sequence[Scenario | ReadyMade], seeds: Sequence[int], **given: Unpack[DrawOptions]
) -> Iterator[tuple[Shift, ConceptBank, int]]:
    """Each scenario's items and bank for each seed, in memory.

    The bank is `banks`, or the built-in vocabulary, without the task's own labels. Unless `banks` have the context,
    it gets a CAV for it, from items that show none of the task's classes.
    """
    options = with_defaults(DrawOptions, given)
    backbone, banks, each = options["backbone"], options["banks"], options["each"]
    if not scenarios or not seeds:
        raise InputError("There is nothing to run. Give at least one scenario, such as 'horse(person)', and one seed.")
    drawn = [scenario for scenario in scenarios if isinstance(scenario, Scenario)]
    source = store.embeddings(options["dataset"], backbone) if drawn else None
    for scenario in drawn:  # a short one fails before the long work starts
        assert source is not None
        _draw(scenario.completed(source), source, 0, each, announce=True)
    merged = None
    for one in scenarios:
        data = store.embeddings(one.dataset, backbone) if isinstance(one, ReadyMade) else source
        assert data is not None
        merged = merged or _merged(store, banks, data)
        for seed in seeds:
            if isinstance(one, ReadyMade):
                yield _ready(one, data, merged), _without(merged, label_concepts(merged, data.classes)), seed
            else:
                bank = _scenario_bank(store, merged, one.completed(data), data, seed, own_cav=not banks)
                yield _draw(one, data, seed, each), bank, seed


def _draw(scenario: Scenario, data: Embeddings, seed: int, each: int, announce: bool = False) -> Shift:
    shift = scenario.draw(data, seed, each)
    short = [f"{count} of {label}" for label, count in _counts(shift.train).items() if count < each]
    if announce and short:
        note(f"{shift.name} has fewer than {each} training items of some classes: {', '.join(short)}.")
    if announce and shift.unbiased is None:
        note(f"{shift.name} has too few training items of the test domain to retrain without the shortcut.")
    return shift


def _ready(ready: ReadyMade, data: Embeddings, bank: ConceptBank) -> Shift:
    bank.index(ready.concept)
    train, test = data.split("train", "val"), data.split("test")
    if data.automatic_split or data.multilabel or not len(train) or not len(test):
        raise InputError(
            f"{data.dataset!r} is no ready-made scenario. Ingest a folder with train/CLASS/ and test/CLASS/ in it."
        )
    shared = set(train.classes) & set(test.classes)
    if ready.label not in shared:
        raise not_found("class", ready.label, shared)
    return Shift(data.dataset, ready.label, ready.concept, train, test)


def _merged(store: "StoreLike", banks: Banks, data: Embeddings) -> ConceptBank:
    if not banks:
        return store.concepts.from_vocabulary(dataset=data.dataset, backbone=data.space, save=False)
    return ConceptBank.merge(
        [store.concepts.get(bank, data.space) if isinstance(bank, str) else bank for bank in banks]
    )


def _scenario_bank(
    store: "StoreLike", bank: ConceptBank, scenario: Scenario, data: Embeddings, seed: int, *, own_cav: bool
) -> ConceptBank:
    context, classes = scenario.context, [scenario.label, *scenario.others]
    if context in bank and not own_cav:
        return _without(bank, label_concepts(bank, classes))
    unrelated, shown = scenario.unrelated(data), data.has_label(context)
    sides = data.ids[unrelated & shown].tolist(), data.ids[unrelated & ~shown].tolist()
    if min(map(len, sides)) < FEWEST:
        raise InputError(
            f"Outside the task's classes {len(sides[0])} items show {context!r} and {len(sides[1])} do not, and its "
            f"CAV needs {FEWEST} of each. Give a bank that has the concept."
        )
    cav = store.concepts.from_items(
        {context: sides}, data.dataset, backbone=data.space, examples=50, seed=seed, name="context", save=False
    )
    return ConceptBank.merge([cav, _without(bank, label_concepts(bank, [*classes, context]))])


def _without(bank: ConceptBank, concepts: Sequence[str]) -> ConceptBank:
    return bank.select(concept for concept in bank.names if concept not in concepts)


def _counts(data: Embeddings) -> dict[str, int]:
    return dict(sorted(Counter(label for labels in data.labels for label in labels).items()))


def _fresh_name(store: "StoreLike", stem: str) -> str:
    banks = store.concepts.names()
    names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    return next(name for name in names if name not in banks and not store.datasets(name))

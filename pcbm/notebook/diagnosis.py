"""Audit a model where it is held, and hand back a repaired copy."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Unpack

from embedstore import Store, backbones
from embedstore.core import Classifier
from embedstore.errors import InputError
from embedstore.spelling import shell_word
from pcbm.audit.options import AuditOptions
from pcbm.audit.result import Audit
from pcbm.audit.workflow import audit_model
from pcbm.core.brief import brief
from pcbm.core.frames import Library, frame
from pcbm.core.options import part, with_defaults
from pcbm.notebook.models import Module
from pcbm.notebook.options import DiagnoseOptions, ModelOptions
from pcbm.notebook.reading import open_objects
from pcbm.pages import files
from pcbm.pages.rendering import render_html
from pcbm.repairing.checkpoint import require_room
from pcbm.repairing.options import RepairOptions
from pcbm.repairing.result import Repaired
from pcbm.repairing.workflow import only_weights, repair


@brief
@dataclass(frozen=True)
class RepairedModel(Repaired):
    """A repair of a model that is held in memory.

    Attributes:
        module: a repaired copy of the torch module, in eval mode. None where nothing helped, or it was no module.
        weights: for a function or a table, a data frame with each item's `weight` and offsets for the user's own
            training, unless a file was named for them.
    """

    module: Any = field(default=None, repr=False, compare=False)
    weights: Any = None


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Diagnosis(Audit):
    """The `Audit` that `diagnose` returns. It remembers the model as it was then.

    Attributes:
        store: holds the audit, for every job that takes a store.
    """

    store: Store
    _module: Module | None
    _places: Mapping[str, tuple[str, int]]

    def __repr__(self) -> str:
        sentences = [f"{one.number}. {one.sentence}" for one in self.confirmed]
        return "\n".join([self.headline, *sentences, f"To open {self.name!r} in the workbench: {self.workbench}"])

    def _repr_html_(self) -> str:
        return super()._repr_html_() + render_html("pcbm.notebook", "opening.html", audit=self)

    @property
    def workbench(self) -> str:
        """The command that opens its store in the browser."""
        return f"pcbm serve --store {shell_word(self.store.path)}"

    def to_frame(self, library: Library | None = None) -> Any:
        """As for any `Audit`, in the order of the data, and with each item's position in its split as `row`."""
        assert self.tabulate is not None
        return frame(self._in_order(self.tabulate(self)), library)

    def repair(self, **given: Unpack[RepairOptions]) -> RepairedModel:
        """Fit the last layer again, as `pcbm.repair` does. The model that was given stays as it is.

        Returns:
            The remedies' held-out scores, with the repaired copy as `module`, or with `weights`.

        Raises:
            InputError: `deep` or `out` is given for a torch module, which has no file.
        """
        options, module, only_answers = (
            with_defaults(RepairOptions, given),
            self._module,
            self.subject_kind == "predictions",
        )
        if module is None and not only_answers:
            return _extended(repair(self.store, self, **given))
        out, file = options["out"], None if module is None or only_answers else module.file
        if options["deep"] or (out and not file):
            raise InputError(
                f"{self.subject} was run in memory, so `out` and `deep` have no checkpoint to start from. Save the "
                "repair's `module` yourself, or train with its `weights`."
            )
        if module is None or only_answers:
            return self._weights(options)
        if file and out:
            require_room(Path(out), backbones.model_files(file), options["replace"])
        result = repair(self.store, self, **part(RepairOptions, {**given, "out": None}))
        if result.model is None or (file and not out):
            return _extended(result)
        repaired = module.live.with_head(Classifier.from_saved(self.store.artifacts.load("model", result.model)).head)
        if file and out:
            repaired.write(path := Path(out, *backbones.model_files(file)))
            return _extended(result, checkpoint=str(path))
        return _extended(result, module=repaired)

    def _weights(self, options: RepairOptions) -> RepairedModel:
        if options["weights"] is not None:
            files.check_destination(Path(options["weights"]), [".csv"])
        result, columns = only_weights(self.store, self, options)
        return _extended(result, weights=result.weights or (frame(self._in_order(columns)) if columns else None))

    def _in_order(self, columns: Mapping[str, Sequence[Any]]) -> dict[str, list[Any]]:
        ranks = {id: rank for rank, id in enumerate(self._places)}
        order = sorted(range(len(columns["id"])), key=lambda at: ranks[columns["id"][at]])
        named = {f"metadata {name}" if name == "row" else name: values for name, values in columns.items()}
        ordered = {name: [values[at] for at in order] for name, values in named.items()}
        ids, splits = ordered.pop("id"), ordered.pop("split")
        return {"id": ids, "split": splits, "row": [self._places[id][1] for id in ids], **ordered}


def _values(result: Any) -> dict[str, Any]:
    return {one.name: getattr(result, one.name) for one in fields(result)}


def _extended(result: Repaired, **more: Any) -> RepairedModel:
    return RepairedModel(**_values(result) | more)


def diagnose(model: Any, data: Any, **given: Unpack[DiagnoseOptions]) -> Diagnosis:
    """Find where a model does worse, from the objects that a notebook holds. Neither is changed.

    Args:
        model: a torch module, a function from a batch to scores, an array or DataFrame of predictions or a dict of
            those by split, the path of an .onnx file, or a backbone or its spec.
        data: a Dataset, DataLoader, Hugging Face dataset, DataFrame, Arrow table, `(inputs, labels)` or a path. One of
            these is taken as items that the model has never seen. A dict of them names the splits.
        **given: `classes`, the names of the model's outputs in order, and the other options.

    Returns:
        The audit, which a notebook shows with its pictures.

    Raises:
        InputError: the model or the data is of no such kind, or the data's transform is random.
        BackboneError: the model fails on the data.
    """
    options = with_defaults(DiagnoseOptions, given)
    opened = open_objects([model], data, options, "val")
    held, (kind,), (subject,) = opened.held, opened.models, opened.subjects
    search = part(
        AuditOptions, {name: value for name, value in options.items() if name not in ModelOptions.__annotations__}
    )
    audit = audit_model(held.store, **search | {"model": subject, "describer": options["describer"]})
    module = kind if isinstance(kind, Module) else None
    return Diagnosis(**_values(audit), store=held.store, _module=module, _places=held.places)

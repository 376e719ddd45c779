"""Runs the pipeline on Ray Data. Workers only compute; the calling process commits, as in a local ingest."""

import logging
import math
import os
import secrets
import site
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from platformdirs import user_cache_path

from embedstore import backbones
from embedstore.backbones.protocols import Backbone
from embedstore.backbones.signatures import require_current, signature_of
from embedstore.core.records import Item
from embedstore.core.spaces import Space
from embedstore.errors import BackboneError, EmbedstoreError, InputError, counted, import_extra
from embedstore.feedback import note
from embedstore.ingest.pipeline import Needs, Outcome, Worker, batched, in_threads
from embedstore.spelling import option

_ROUND_ITEMS, _ROUND_BYTES = 250_000, 2**30  # what one pool of actors gets; bounds the driver's memory
_BLOCK_ITEMS = 64  # the most that is redone when a worker dies
_GPU_BLOCK_ITEMS = 1024  # several full batches, so that decoding overlaps with the GPU's work
_INPUT = pa.schema({"position": pa.int64(), "id": pa.string(), "source": pa.binary(), "data": pa.large_binary()})
_OUTPUT = pa.schema(
    {"position": pa.int64(), "content_hash": pa.string(), "stamp": pa.string(), "failure": pa.string()}
    | {"lasting": pa.bool_(), "vector": pa.binary(), "thumbnail": pa.binary()}
)


@dataclass(frozen=True)
class Plan:
    workers: int
    block_items: int
    cpus: float  # for each worker, as are `gpus`
    gpus: float
    device: str


@dataclass(frozen=True)
class RayEngine:
    address: str | None = None  # None starts Ray on this machine
    workers: int | None = None  # None is one for each GPU, or else for each CPU
    device: str | None = None  # of the workers; None is a GPU where the cluster has any

    def outcomes(
        self, items: Iterable[Item], space: Space, load: Callable[[], Backbone], needs: Needs
    ) -> Iterator[Outcome]:
        """`load` gives the backbone in this process, and each worker must load the same one."""
        require_current(space)
        if space.spec.name.startswith("module:"):
            raise BackboneError("Ray's workers cannot load a module from this process. Use a py: backbone.")
        if self.device not in (None, "auto", "cpu", "cuda"):
            choices = f"{option('device', 'cuda')} or {option('device', 'cpu')}"
            raise InputError(f"Ray gives each worker its own GPU, so it cannot use {self.device!r}. Choose {choices}.")
        rounds = _rounds(items)
        if (current := next(rounds, None)) is None:
            return
        backbone = load()
        loading = {name: getattr(backbone, name) for name in ("revisions", "averaged") if hasattr(backbone, name)}
        with _connected(self.address) as ray:
            while current:
                yield from self._round(ray, current, signature_of(backbone).space, loading, needs)
                current = next(rounds, None)

    def plan(self, resources: Mapping[str, float], items: int) -> Plan:
        """Share a cluster's resources among the workers."""
        gpus, cpus = 0 if self.device == "cpu" else int(resources.get("GPU", 0)), int(resources.get("CPU", 1))
        if self.device == "cuda" and not gpus:
            raise BackboneError(f"The Ray cluster has no GPU. Add one, or use {option('device', 'cpu')}.")
        block = _GPU_BLOCK_ITEMS if gpus else _BLOCK_ITEMS
        workers = min(self.workers or gpus or cpus, math.ceil(items / block))
        if not gpus:
            return Plan(workers, block, min(1, cpus / workers), 0, "cpu")
        # Ray fills one card before the next, so each share is as large as lets all the workers fit.
        share = math.floor(10_000 / math.ceil(workers / gpus)) / 10_000
        return Plan(workers, block, min(1, cpus / workers), share, "cuda")

    def _round(
        self, ray: Any, items: list[Item], space: Space, loading: dict[str, Any], needs: Needs
    ) -> Iterator[Outcome]:
        rows = [
            {"position": position, "id": item.id, "source": item.source and os.fsencode(item.source), "data": item.data}
            for position, item in enumerate(items)
        ]
        plan = self.plan(ray.cluster_resources(), len(items))
        note(f"Embedding in {counted(plan.workers, 'Ray worker')} on {plan.device}")
        blocks = [pa.Table.from_pylist(block, _INPUT) for block in batched(rows, plan.block_items)]
        results = ray.data.from_arrow(blocks).map_batches(
            _Actor,
            fn_constructor_args=(space, loading | {"device": plan.device}, ray.put(needs)),
            batch_size=None,
            batch_format="pyarrow",
            compute=ray.data.ActorPoolStrategy(size=plan.workers),
            num_cpus=plan.cpus,
            num_gpus=plan.gpus,
        )
        try:
            for block in results.iter_batches(batch_size=None, batch_format="pyarrow"):
                for row in block.to_pylist():
                    item, vector = items[row.pop("position")], row.pop("vector")
                    yield Outcome(item, vector=vector and np.frombuffer(vector, np.float32), **row)
        except ray.exceptions.RayError as error:
            cause = str(error).strip().splitlines()[-1]
            raise EmbedstoreError(f"A Ray worker failed: {cause} Run again to resume.") from error


class _Actor:
    def __init__(self, space: Space, loading: dict[str, Any], needs: Any) -> None:
        import ray

        self._space, self._backbone = space, backbones.load_backbone(space.spec, like=space, **loading)
        needs = ray.get(needs) if isinstance(needs, ray.ObjectRef) else needs
        # No claims here: a block that is retried, or whose twin's worker died, must still give its vectors.
        self._worker = Worker(space.modality, lambda: self._backbone, needs.lacks_vector, needs.lacks_thumbnail)

    def __call__(self, block: pa.Table) -> pa.Table:
        self._space.require(self._backbone.space, "the store", "a Ray worker's backbone")
        rows = block.to_pylist()
        items = [Item(row["id"], row["source"] and os.fsdecode(row["source"]), data=row["data"]) for row in rows]
        outcomes = in_threads(self._worker, batched(items, lambda: self._backbone.batch_size))
        results = []
        for row, outcome in zip(rows, outcomes, strict=True):
            vector = None if outcome.vector is None else outcome.vector.astype(np.float32).tobytes()
            fields = {name: getattr(outcome, name) for name in _OUTPUT.names[1:]}
            results.append(fields | {"position": row["position"], "vector": vector})
        return pa.Table.from_pylist(results, _OUTPUT)


def _rounds(items: Iterable[Item]) -> Iterator[list[Item]]:
    current, size = [], 0
    for item in items:
        current.append(item)
        size += len(item.data or b"")
        if len(current) >= _ROUND_ITEMS or size >= _ROUND_BYTES:
            yield current
            current, size = [], 0
    if current:
        yield current


@contextmanager
def _connected(address: str | None) -> Iterator[Any]:
    """A Ray that the caller has started already is used as it is, and left running."""
    settings = {"RAY_USAGE_STATS_ENABLED": "0"}
    if address is None:
        settings["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # despite its name, binds any Ray to loopback
    with _environment(settings):
        ray = import_extra("ray", "ray", "The Ray engine")
        import_extra("ray.data", "ray", "The Ray engine")
        if ray.is_initialized():
            yield ray
            return
        logging.getLogger("ray.data").setLevel(logging.ERROR)
        quiet = {"logging_level": logging.ERROR, "log_to_driver": False}
        # Left to itself, a local Ray would keep its token in the borrowed home, where workers do not look.
        with _environment({} if address else {"RAY_AUTH_TOKEN": secrets.token_hex(32)}):
            try:
                ray.init(address, **quiet) if address else _start_local(ray, quiet)
            except (ConnectionError, ValueError) as error:
                raise EmbedstoreError(
                    f"Cannot reach Ray at {address or 'this machine'}. Check {option('ray_address')}."
                ) from error
            try:
                ray.data.DataContext.get_current().enable_progress_bars = False
                yield ray
            finally:
                ray.shutdown()


def _start_local(ray: Any, options: dict[str, Any]) -> None:
    """Even with usage statistics off, Ray probes cloud metadata servers unless its home has a cluster file."""
    borrowed_home = user_cache_path("embedstore") / "ray-home"
    borrowed_home.mkdir(parents=True, exist_ok=True)
    (borrowed_home / "ray_bootstrap_config.yaml").write_text("{}")
    workers = {"env_vars": {"HOME": str(Path.home())}}
    with _environment({"HOME": str(borrowed_home), "PYTHONUSERBASE": site.getuserbase()}):
        ray.init("local", include_dashboard=False, runtime_env=workers, **options)


@contextmanager
def _environment(settings: dict[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in settings if name in os.environ}
    os.environ.update(settings)
    try:
        yield
    finally:
        for name in settings:
            os.environ.pop(name, None)
        os.environ.update(before)

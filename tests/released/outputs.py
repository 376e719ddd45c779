"""Runs the commands on a small store, and lists the keys of their JSON. Run it at a release to record them."""

import contextlib
import json
import shlex
import tempfile

import numpy as np
from typer.testing import CliRunner

COMMANDS = """
embedstore ingest v.npz
embedstore concepts cav --name bank
embedstore concepts show
embedstore concepts show bank
embedstore info
embedstore search --like 0
embedstore similar --like 0
embedstore export out.npz
pcbm train --name m --nec 2 --hybrid
pcbm evaluate m
pcbm explain m
pcbm explain m 0
pcbm gap
pcbm sweep
pcbm shortcuts m --split test
pcbm edit m --concept cat --class cat --preview
pcbm edit m --concept cat --class cat --name edited
pcbm export m exported
pcbm report m
embedstore verify
embedstore compact
embedstore remove --model edited
"""
CLASSES = ["cat", "dog", "fox"]


def key_paths(value):
    """Keys that are names of classes or concepts are data, so they all count as one."""
    if isinstance(value, list):
        for entry in value:
            yield from key_paths(entry)
    elif isinstance(value, dict):
        for key, entry in value.items():
            name = "*" if key in CLASSES else key
            yield name
            yield from (f"{name}.{path}" for path in key_paths(entry))


def json_keys():
    import embedstore.cli
    import pcbm.cli

    classes = np.arange(300) % 3
    vectors = np.eye(8)[classes] + np.random.default_rng(0).normal(0, 0.4, (300, 8))
    splits = np.array(["train", "train", "train", "val", "test"])[np.arange(300) % 5]
    np.savez("v.npz", vectors=vectors, id=np.arange(300).astype(str), label=np.array(CLASSES)[classes], split=splits)
    found = set()
    for line in COMMANDS.strip().splitlines():
        program, *arguments = shlex.split(line)
        result = CliRunner().invoke(
            {"embedstore": embedstore.cli.app, "pcbm": pcbm.cli.app}[program], [*arguments, "--json"]
        )
        assert result.exit_code == 0, (line, result.output)
        found.update(f"{line}: {path}" for path in key_paths(json.loads(result.stdout)))
    return found


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        print("\n".join(sorted(json_keys())))

"""Run benchmarks, each in its own process, and print a Markdown table with their peak memory."""

import argparse
import importlib
import multiprocessing
import os
import pkgutil
import resource
import sys
import tempfile
from pathlib import Path

from benchmarks.harness import Settings

HERE = Path(__file__).parent
VERDICTS = {True: "yes", False: "**no**", None: "-"}


def peak_megabytes() -> float:
    peak = max(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return peak / (2**20 if sys.platform == "darwin" else 2**10)


def print_rows(name: str, settings: Settings) -> None:
    for row in importlib.import_module(f"benchmarks.{name}").run(settings):
        cells = (row.case, row.peer, row.measured, row.target, VERDICTS[row.met], f"{peak_megabytes():,.0f} MB")
        print("| " + " | ".join(cells) + " |", flush=True)


def main() -> int:
    modules = [module.name for module in pkgutil.iter_modules([str(HERE)])]
    known = [name for name in modules if name != "harness" and not name.startswith("_")]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"default: all of {', '.join(known)}")
    parser.add_argument("--full", action="store_true", help="use the sizes that the targets speak of")
    parser.add_argument("--data", type=Path, default=os.environ.get("PCBM_TEST_DATA", HERE / "../../shared/data"))
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(known):
        parser.error(f"no benchmark is named {', '.join(sorted(unknown))}; choose from {', '.join(known)}")
    if not arguments.data.is_dir():
        parser.error(f"there is no data at {arguments.data}; give --data or set PCBM_TEST_DATA")

    print("| Case | Peer | Measured | Target | Met | Peak memory so far |\n|---|---|---|---|---|---|", flush=True)
    crashed = False
    for name in arguments.names or known:
        with tempfile.TemporaryDirectory(prefix="pcbm-bench-") as scratch:
            settings = Settings(arguments.data.resolve(), Path(scratch), arguments.full)
            # Imported by its full name, since a spawned process does not import a package's __main__.
            target = importlib.import_module("benchmarks.__main__").print_rows
            process = multiprocessing.get_context("spawn").Process(target=target, args=(name, settings))
            process.start()
            process.join()
            crashed |= process.exitcode != 0
    return int(crashed)


if __name__ == "__main__":
    sys.exit(main())

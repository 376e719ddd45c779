"""The `embedstore` command, and the parts that another program's commands can share with it."""

from embedstore.cli import concepts, ingest, queries, serve, upkeep
from embedstore.cli.bug_report import doctor
from embedstore.cli.ingest import READ_FLAGS
from embedstore.cli.options import (
    STORE_HELP,
    AllowCode,
    Device,
    Replace,
    Seed,
    is_served,
    open_store,
)
from embedstore.cli.output import Output, add_command, add_version, jsonable, new_app, printable, table
from embedstore.cli.serve import serve_command

__all__ = [
    "READ_FLAGS",
    "STORE_HELP",
    "AllowCode",
    "Device",
    "Output",
    "Replace",
    "Seed",
    "add_command",
    "add_version",
    "app",
    "doctor",
    "is_served",
    "jsonable",
    "new_app",
    "open_store",
    "printable",
    "serve_command",
    "table",
]

app = new_app("Embed images or audio once, then query the stored vectors.")
add_version(app, "embedstore")
add_command(app, ingest.ingest)
add_command(app, upkeep.info)
add_command(app, queries.search)
add_command(app, queries.similar)
app.add_typer(concepts.app, name="concepts")
add_command(app, upkeep.export)
add_command(app, upkeep.relabel)
add_command(app, upkeep.remove)
add_command(app, upkeep.verify)
add_command(app, upkeep.compact)
add_command(app, upkeep.index)
add_command(app, serve.serve)
add_command(app, doctor)

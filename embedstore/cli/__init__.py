"""The `embedstore` command."""

from embedstore.cli import concepts, contents, ingest, queries, serve, upkeep
from embedstore.cli.output import add_command, new_app

app = new_app("Embed images or audio once, then query the stored vectors.")
add_command(app, ingest.ingest)
add_command(app, contents.info)
add_command(app, queries.search)
add_command(app, queries.similar)
app.add_typer(concepts.app, name="concepts")
add_command(app, contents.export)
add_command(app, contents.remove)
add_command(app, upkeep.verify)
add_command(app, upkeep.compact)
add_command(app, upkeep.index)
add_command(app, serve.serve)

"""The `pcbm` command. This file only registers; each command imports its workflow when it runs."""

from embedstore.cli import add_command, add_version, doctor, new_app
from pcbm.cli import (
    audit,
    collect,
    concepts,
    demo,
    editing,
    explain,
    export,
    paper,
    repair,
    report,
    scoring,
    serve,
    training,
)

__all__ = ["app"]

app = new_app("Find where a classifier fails and repair it. Train, explain and edit concept bottleneck models.")
add_version(app, "pcbm")

add_command(app, demo.demo)
add_command(app, audit.audit)
add_command(app, repair.repair)
add_command(app, collect.collect)
add_command(app, scoring.compare)
add_command(app, scoring.check)
add_command(app, training.train)
add_command(app, scoring.evaluate)
add_command(app, explain.explain)
add_command(app, training.name_concept, "name")
add_command(app, scoring.predict)
add_command(app, export.export)
add_command(app, concepts.gap)
add_command(app, training.sweep)
add_command(app, concepts.saliency)
add_command(app, training.suggest)
add_command(app, report.report)
add_command(app, editing.shortcuts)
add_command(app, editing.edit)
add_command(app, paper.reproduce)
add_command(app, serve.serve)
add_command(app, doctor)
app.add_typer(paper.scenario, name="scenario")
app.add_typer(paper.study, name="study")

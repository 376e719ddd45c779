"""The `pcbm` command. This file only registers; each command imports its workflow when it runs."""

from embedstore.cli import add_command, add_version, doctor, new_app
from pcbm.cli import (
    audit,
    check,
    compare,
    demo,
    edit,
    evaluate,
    explain,
    export,
    gap,
    predict,
    repair,
    report,
    reproduce,
    saliency,
    scenario,
    serve,
    shortcuts,
    study,
    suggest,
    sweep,
    train,
)

__all__ = ["app"]

app = new_app("Find where a classifier fails and repair it. Train, explain and edit concept bottleneck models.")
add_version(app, "pcbm")

add_command(app, demo.demo)
add_command(app, audit.audit)
add_command(app, repair.repair)
add_command(app, compare.compare)
add_command(app, check.check)
add_command(app, train.train)
add_command(app, evaluate.evaluate)
add_command(app, explain.explain)
add_command(app, predict.predict)
add_command(app, export.export)
add_command(app, gap.gap)
add_command(app, sweep.sweep)
add_command(app, saliency.saliency)
add_command(app, suggest.suggest)
add_command(app, report.report)
add_command(app, shortcuts.shortcuts)
add_command(app, edit.edit)
add_command(app, reproduce.reproduce)
add_command(app, serve.serve)
add_command(app, doctor)
app.add_typer(scenario.app, name="scenario")
app.add_typer(study.app, name="study")

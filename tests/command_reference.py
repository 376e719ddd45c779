"""Prints docs/commands.md from the commands' own `--help`. Run it with `make commands`."""

import typer.main

import embedstore.cli
import pcbm.cli

INTRODUCTION = """# Commands

This page is the output of `--help`; `make commands` writes it, and a test compares the two.

Results go to stdout, and progress and warnings to stderr. With `--json`, stdout is exactly one JSON object, which on
failure is `{"error": …}`. The exit status is 0 on success, 1 with a one-line cause and remedy, and 2 for wrong usage.
`--dataset`, `--backbone` and `--bank` may be left out where only one fits. From a checkout,
`python cli.py embedstore …` and `python cli.py pcbm …` do the same.
"""


def sections(command, name, parent=None):
    context = command.context_class(command, parent, name, terminal_width=116, max_content_width=116)
    heading = "###" if parent else "##"
    yield f"\n{heading} {context.command_path}\n\n```text\n{command.get_help(context)}\n```\n"
    for child_name, child in getattr(command, "commands", {}).items():
        yield from sections(child, child_name, context)


def page():
    apps = {"embedstore": embedstore.cli.app, "pcbm": pcbm.cli.app}
    return INTRODUCTION + "".join(
        part for name, app in apps.items() for part in sections(typer.main.get_command(app), name)
    )


if __name__ == "__main__":
    print(page(), end="")

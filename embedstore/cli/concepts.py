"""`embedstore concepts`: build and manage concept banks."""

from embedstore.cli.output import new_app

app = new_app("Build and manage concept banks.")

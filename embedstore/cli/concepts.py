"""`embedstore concepts`: build and manage concept banks."""

from embedstore.cli import concepts_build as build
from embedstore.cli import concepts_manage as manage
from embedstore.cli.output import add_command, new_app

app = new_app("Build and manage concept banks.")

for command in (build.text, build.cav, build.conceptnet, build.ontology, build.random):
    add_command(app, command)
add_command(app, build.text_map, "map")
add_command(app, manage.show)
add_command(app, manage.find)
add_command(app, manage.correct)
add_command(app, manage.merge)
add_command(app, manage.filter_bank, "filter")
add_command(app, manage.export)
add_command(app, manage.import_bank, "import")

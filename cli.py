"""Both programs from a checkout: `python cli.py embedstore …` and `python cli.py pcbm …`."""

import embedstore.cli
import pcbm.cli
from embedstore.cli.output import new_app

app = new_app("Embed a dataset once with embedstore; then train, explain and edit models with pcbm.")
app.add_typer(embedstore.cli.app, name="embedstore")
app.add_typer(pcbm.cli.app, name="pcbm")

if __name__ == "__main__":
    app()

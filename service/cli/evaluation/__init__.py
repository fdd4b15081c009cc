"""The evaluate commands."""

import typer

from gaitid.service.cli.evaluation import experiments, simulated, sites

app = typer.Typer(help="Measure accuracy on a folder of people, or at a simulated site.")
for module in (sites, simulated, experiments):
    app.add_typer(module.app)

"""Options and exit codes that several commands share."""

from __future__ import annotations

from pathlib import Path

import click

REFUSED = 1
BAD_INPUT = 2
INTERRUPTED = 130

PATH = click.Path(path_type=Path)


def _or_the_groups(context: click.Context, _option: click.Parameter, folder: Path | None) -> Path:
    return folder or context.obj or Path()


study_folder = click.option(
    "-C",
    "folder",
    metavar="DIR",
    type=PATH,
    callback=_or_the_groups,
    help="The study to act on, in place of the current folder.",
)
model = click.option("--model", metavar="NAME", help="The model, for evidence that does not name one.")
rates = click.option(
    "--rates", metavar="FILE", type=PATH, help="Rate cards to use before the built-in prices."
)
scheduler = click.option(
    "--scheduler",
    metavar="ADDRESS",
    help="Read on this Dask cluster, which must share the files and the cache.",
)
arm = click.option("--arm", metavar="NAME", help="The condition that these runs ran under.")
redact = click.option(
    "--redact", is_flag=True, help="Seal a ledger with the text and paths removed, not the logs."
)
accept_damage = click.option(
    "--accept-damage", is_flag=True, help="Seal logs that have damaged lines, and record that."
)

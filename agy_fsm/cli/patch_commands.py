"""The commands about a job's changes."""

from typing import Annotated

from typer import Option

from .. import api
from . import parameters as p
from .output import show


def diff_command(
    run: p.Run,
    turn: Annotated[bool, Option("--turn", help="Only what this one run changed.")] = False,
    as_json: p.Json = False,
) -> int:
    """Print the patch of what a run's job has changed."""
    return show(api.diff(run, turn), as_json)


def undo_command(run: p.Run, as_json: p.Json = False) -> int:
    """Reverse a job's changes: all or nothing, and never over later work."""
    return show(api.undo(run), as_json)


def apply_command(
    run: p.Run,
    verify: Annotated[
        str | None, Option(metavar="CMD", help="Then check the workspace, and put all back if that fails.")
    ] = None,
    merge: Annotated[bool, Option("--merge", help="Write conflict markers where later work is in the way.")] = False,
    as_json: p.Json = False,
) -> int:
    """Bring an isolated job's changes into the workspace, or reverse an undo."""
    return show(api.apply(run, verify, merge), as_json)

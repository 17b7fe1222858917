"""The commands about a job's changes."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from .. import api
from ..process.interrupts import on_signal
from ..runner.observer import Observer
from . import parameters as p
from .output import show

Paths = Annotated[list[str] | None, Argument(metavar="[PATH]...", help="Only these of the job's files or folders.")]


class _Signals(Observer):
    """A signal stops the command in good order, so that its files are put back."""

    def may_cancel(self, cancel: Callable[[str], None]) -> None:
        on_signal(cancel)


def diff_command(
    run: p.Run,
    paths: Paths = None,
    turn: Annotated[bool, Option("--turn", help="Only what this one run changed.")] = False,
    stat: Annotated[bool, Option("--stat", help="A line for each file, in place of the patch.")] = False,
    as_json: p.Json = False,
) -> int:
    """Print the patch of what a run's job has changed."""
    return show(api.diff(run, turn, paths or (), stat, Path.cwd() if paths else None), as_json)


def apply_command(
    run: p.Run,
    paths: Paths = None,
    verify: Annotated[
        str | None, Option(metavar="CMD", help="Then check the workspace, and put all back if that fails.")
    ] = None,
    merge: Annotated[bool, Option("--merge", help="Write conflict markers where later work is in the way.")] = False,
    as_json: p.Json = False,
) -> int:
    """Bring an isolated job's changes into the workspace, or reverse an undo."""
    return show(api.apply(run, verify, merge, paths or (), Path.cwd() if paths else None, observer=_Signals()), as_json)


def undo_command(
    run: p.Run,
    paths: Paths = None,
    partial: Annotated[bool, Option("--partial", help="Go on without the files of which there is no copy.")] = False,
    as_json: p.Json = False,
) -> int:
    """Reverse a job's changes: all or nothing, and never over later work."""
    return show(api.undo(run, partial, paths or (), Path.cwd() if paths else None, observer=_Signals()), as_json)


def discard_command(run: p.Run, as_json: p.Json = False) -> int:
    """Give up a job that is not applied: remove its copy and kept files, and keep its record."""
    return show(api.discard(run), as_json)

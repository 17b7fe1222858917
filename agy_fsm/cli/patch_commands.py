"""The commands about a job's changes."""

from collections.abc import Callable
from typing import Annotated

from typer import Option

from .. import api
from ..api.commands.apply import call_to_apply, call_to_undo
from ..api.reply import Reply
from ..machine.facts import Call
from ..machine.status import Status
from ..problem import Problem
from ..process.interrupts import Interrupted, raise_on_signal
from . import parameters as p
from .output import show


def diff_command(
    run: p.Run,
    turn: Annotated[bool, Option("--turn", help="Only what this one run changed.")] = False,
    as_json: p.Json = False,
) -> int:
    """Print the patch of what a run's job has changed."""
    return show(api.diff(run, turn), as_json)


def undo_command(
    run: p.Run,
    partial: Annotated[bool, Option("--partial", help="Go on without the files of which there is no copy.")] = False,
    as_json: p.Json = False,
) -> int:
    """Reverse a job's changes: all or nothing, and never over later work."""
    return show(_stoppable(lambda: api.undo(run, partial), call_to_undo(run, partial)), as_json)


def apply_command(
    run: p.Run,
    verify: Annotated[
        str | None, Option(metavar="CMD", help="Then check the workspace, and put all back if that fails.")
    ] = None,
    merge: Annotated[bool, Option("--merge", help="Write conflict markers where later work is in the way.")] = False,
    as_json: p.Json = False,
) -> int:
    """Bring an isolated job's changes into the workspace, or reverse an undo."""
    return show(_stoppable(lambda: api.apply(run, verify, merge), call_to_apply(run, verify, merge)), as_json)


def _stoppable(write: Callable[[], Reply], again: Call) -> Reply:
    """Lets a signal stop the writing in good order, and end in a result like any other."""
    raise_on_signal()
    try:
        return write()
    except Interrupted as by:
        reason = f"The {again.verb} was stopped by {by}. Every file is whole."
        raise Problem(Status.INTERRUPTED, reason, "To finish it:", again) from by

"""The commands that follow a run."""

from typing import Annotated

from typer import Argument, Option

from .. import api
from . import parameters as p
from .output import show


def status_command(run: p.Run, as_json: p.Json = False) -> int:
    """Say how a run stands, and exit with its status's code."""
    return show(api.status(run), as_json)


def wait_command(
    runs: Annotated[list[str], Argument(metavar="RUN...", help=p.RUN_HELP)],
    patience: Annotated[str, Option("--for", metavar="DUR", help="Then give up, with exit 75.")] = "100s",
    as_json: p.Json = False,
) -> int:
    """Wait for runs to end, then print and exit as they would have."""
    return show(api.wait(runs, patience), as_json)


def cancel_command(run: p.Run, as_json: p.Json = False) -> int:
    """Stop a run, or the check of an apply, and return once that has ended."""
    return show(api.cancel(run), as_json)


def list_command(
    everything: Annotated[bool, Option("--all", help="Not only the newest 20.")] = False, as_json: p.Json = False
) -> int:
    """Show the stored jobs, newest first."""
    reply = api.list_runs(everything)
    if as_json:
        return show(reply, as_json)
    from .tables import show_runs

    show_runs(reply.keys["runs"])
    return reply.exit_code


def watch_command(run: p.OptionalRun = None, as_json: p.Json = False) -> int:
    """Follow a run on the terminal; by default, the newest live one."""
    from .live import watch

    return show(api.status(watch(run)), as_json)

"""The commands about runs that exist."""

from typing import Annotated, Literal

from typer import Option

from ..machine.status import Status
from ..records.store import find_run
from . import options as o
from . import output


def status(run: o.Run, as_json: o.Json = False) -> int:
    """Say how a run stands, and exit with its status's code."""
    from ..operations.status import status

    result = status(find_run(run))
    output.report(result.keys(with_progress=True), as_json)
    return result.status.exit_code


def wait(
    run: o.Run,
    patience: Annotated[str, Option("--for", metavar="DUR", help="Then give up, with exit 75.")] = "100s",
    as_json: o.Json = False,
) -> int:
    """Wait for a run to end, then print and exit as it would have."""
    from ..operations.status import wait
    from ..request.limits import duration

    result = wait(find_run(run), duration("--for", patience))
    output.report(result.keys(with_progress=result.state != "done"), as_json)
    return result.status.exit_code


def cancel(run: o.Run, as_json: o.Json = False) -> int:
    """Stop a run, and return once its handoff is written."""
    from ..operations.status import cancel

    result = cancel(find_run(run))
    output.report(result.keys(), as_json)
    return result.status.exit_code if result.status is Status.RUNNING else 0


def list_(
    everything: Annotated[bool, Option("--all", help="Not only the newest 20.")] = False, as_json: o.Json = False
) -> None:
    """Show the stored runs, newest first."""
    from ..operations.listing import rows

    if as_json:
        output.report({"runs": [vars(row) for row in rows(everything)]}, as_json)
    else:
        from .tables import show_runs

        show_runs(rows(everything))


def watch(run: o.OptionalRun = None, as_json: o.Json = False) -> int:
    """Follow a run on the terminal; by default, the newest live one."""
    from ..operations.listing import run_to_watch
    from .live import watch

    watch(folder := run_to_watch() if run is None else find_run(run))
    return status(str(folder.receipt), as_json)


def diff(run: o.Run, as_json: o.Json = False) -> int:
    """Print the patch of what changed during a run."""
    from .patch_reports import show_patch

    return show_patch(find_run(run), as_json)


def undo(run: o.Run, as_json: o.Json = False) -> int:
    """Reverse a run's changes: all or nothing, and never over later work."""
    from .patch_reports import transfer

    return transfer("undo", find_run(run), as_json)


def apply(run: o.Run, as_json: o.Json = False) -> int:
    """Bring an isolated run's changes into the workspace, or reverse an undo."""
    from .patch_reports import transfer

    return transfer("apply", find_run(run), as_json)


def audit(
    run: o.Run,
    sha256: Annotated[str | None, Option(metavar="HEX", help="The receipt_sha256 that the run printed.")] = None,
    as_json: o.Json = False,
) -> int:
    """Replay a receipt through the rules, and show its timeline."""
    from ..operations.auditing import examine

    opinion = examine(find_run(run), sha256)
    if as_json:
        output.report(opinion.as_json(), as_json)
    else:
        from .tables import show_audit

        show_audit(opinion)
    return 0 if opinion.agrees else 1


def diagram(
    run: o.OptionalRun = None,
    language: Annotated[Literal["mermaid", "dot"], Option("--format")] = "mermaid",
    as_json: o.Json = False,
) -> None:
    """Draw the state machine; with RUN, mark the path that it took."""
    from ..operations.auditing import moves_taken
    from ..records.diagram import dot, mermaid

    source = (dot if language == "dot" else mermaid)(None if run is None else moves_taken(find_run(run)))
    output.write(output.formatted({"format": language, "diagram": source}, as_json) if as_json else source)

"""The commands for auditors."""

from typing import Annotated, Literal

from typer import Argument, Option

from .. import api
from . import parameters as p
from .output import show


def audit_command(
    run: Annotated[str, Argument(metavar="RUN", help=f"{p.RUN_HELP} Or a folder that `export` wrote.")],
    sha256: Annotated[
        str | None, Option(metavar="HEX", help="A receipt_sha256, a journal_sha256 or a statement_sha256.")
    ] = None,
    as_json: p.Json = False,
) -> int:
    """Check a run's receipt and files, or an export, and show what agy did."""
    reply = api.audit(run, sha256)
    if as_json:
        return show(reply, as_json)
    from .audit_tables import show_audit

    show_audit(reply.keys)
    return reply.exit_code


def export_command(
    run: p.Run,
    directory: Annotated[str, Option("--output", "-o", metavar="DIR", help="A folder that is new or empty.")],
    as_json: p.Json = False,
) -> int:
    """Write a job's evidence and its report into a folder."""
    return show(api.export(run, directory), as_json)


def usage_command(
    since: Annotated[str | None, Option(metavar="DUR", help="Only runs this recent, such as 12h or 7d.")] = None,
    as_json: p.Json = False,
) -> int:
    """Add up runs, outcomes, time and tokens, by day and by workspace."""
    reply = api.usage(since)
    if as_json:
        return show(reply, as_json)
    from .tables import show_usage

    show_usage(reply.keys)
    return reply.exit_code


def diagram_command(
    run: p.OptionalRun = None,
    language: Annotated[Literal["mermaid", "dot"], Option("--format")] = "mermaid",
    stages: Annotated[bool, Option("--stages", help="Also draw the stages of probe and finalizing.")] = False,
    job: Annotated[bool, Option("--job", help="Draw the job's machine: apply, undo and discard.")] = False,
    as_json: p.Json = False,
) -> int:
    """Draw the state machine; with RUN, mark the path that it took."""
    return show(api.diagram(run, language, stages, job), as_json)

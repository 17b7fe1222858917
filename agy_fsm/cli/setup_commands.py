"""The commands that check, install, serve and clean up."""

import signal
import sys
from typing import Annotated

from typer import Option

from .. import api
from ..api.reply import of_problem
from ..problem import invalid
from . import parameters as p
from .output import formatted, show, write


def doctor_command(
    quota: Annotated[bool, Option("--quota", help="Also check the sign-in, and show the quota left.")] = False,
    acknowledge_terms: Annotated[
        bool, Option("--acknowledge-terms", help="For the user alone: record that you have read Google's terms.")
    ] = False,
    workspace: Annotated[str, Option("--workspace", "-w", metavar="DIR", help="Where agy would work.")] = ".",
    agy_binary: Annotated[str | None, Option(metavar="PATH", help="Or set CALL_AGY_BINARY.")] = None,
    as_json: p.Json = False,
) -> int:
    """Check that a run could start, and say how to fix what is in the way. Spends no tokens."""
    return show(api.doctor(workspace, agy_binary, quota, acknowledge_terms), as_json)


def prune_command(
    older_than: Annotated[str, Option(metavar="DUR", help="Since the job's last run ended, such as 12h or 30d.")],
    dry_run: Annotated[bool, Option("--dry-run", help="Say what would be removed, and remove nothing.")] = False,
    as_json: p.Json = False,
) -> int:
    """Remove ended jobs. Live ones and unapplied isolated work stay."""
    return show(api.prune(older_than, dry_run), as_json)


def mcp_command() -> int:
    """Serve a host agent over the Model Context Protocol, on stdio."""
    try:
        from ..mcp.server import serve
    except ImportError as error:
        advice = "Install agy-fsm with its extra; in a clone: uv tool install --force '.[mcp]'"
        reply = of_problem(invalid(f"The MCP server needs the package `mcp`, 2.4 or newer: {error}.", advice))
        write(formatted(reply.keys, as_json=False), 2)  # A host takes stdout for the protocol, and logs stderr.
        return reply.exit_code
    # Ctrl-C in a host's terminal may reach us too, and we must stay to hear which call the host cancels.
    signal.signal(signal.SIGINT, signal.SIG_DFL if sys.stdin.isatty() else lambda *_: None)
    serve()
    return 0


def install_command(
    host: Annotated[str | None, Option(metavar="NAME", help="claude, codex, cursor, gemini or opencode.")] = None,
    directory: Annotated[str | None, Option("--dir", metavar="DIR", help="Into this skills directory.")] = None,
    as_json: p.Json = False,
) -> int:
    """Install or update the call-agy skill."""
    return show(api.install_skill(host, directory), as_json)

"""The `agy-fsm` command: its subcommands, its default, and the net that no traceback gets past."""

import os
import sys
from typing import Annotated, Any, NoReturn

import typer

from .. import __version__
from ..machine.status import Status
from ..records.store import StoreError
from ..request.values import InvalidRequest
from . import output, run_commands, setup_commands
from . import record_commands as records

EXAMPLES = """\
Examples:

agy-fsm "Review the request flow" -w . --mode plan --sandbox

agy-fsm "Fix the test" --mode accept-edits --verify pytest --detach

agy-fsm wait RUN

RUN is a run id, a unique prefix of one, or a receipt's path.
"""
GROUPS: dict[str, list[Any]] = {
    "Delegate": [run_commands.run, run_commands.resume],
    "Follow a run": [records.status, records.wait, records.cancel, records.list_, records.watch],
    "Review its changes": [records.diff, records.undo, records.apply],
    "Audit": [records.audit, records.diagram],
    "Set up and clean up": [setup_commands.doctor, setup_commands.prune],
}
COMMANDS = {command.__name__.rstrip("_"): (group, command) for group in GROUPS for command in GROUPS[group]}
WORDS = (*COMMANDS, "skill")
OWN_OPTIONS = ("--help", "-h", "--version", "--install-completion", "--show-completion")

# Their stdout is often redirected to a file, which must not receive an error.
_RAW_OUTPUT = (["diff"], ["diagram"])


def main() -> NoReturn:
    output.guard_standard_streams()
    arguments = sys.argv[1:] or ["--help"] * (os.isatty(0) and os.isatty(1))
    try:
        code = _dispatch(arguments)
    except typer.TyperException as error:
        code = _fail(arguments, Status.INVALID_REQUEST, InvalidRequest(error.format_message()))
    except (InvalidRequest, StoreError) as error:
        code = _fail(arguments, Status.INVALID_REQUEST, error)
    except (KeyboardInterrupt, typer.Abort):
        code = Status.INTERRUPTED.exit_code
    except Exception as error:
        code = _fail(arguments, Status.ERROR, Exception(f"agy-fsm failed: {type(error).__name__}: {error}"))
    output.leave(code)


def _dispatch(arguments: list[str]) -> int:
    first = arguments[0] if arguments else ""
    implicit = first not in (*WORDS, *OWN_OPTIONS) and "_AGY_FSM_COMPLETE" not in os.environ
    if implicit:
        run_commands.refuse_typo(first, WORDS)
        arguments = ["run", *arguments]
    code = _build(arguments[0] if arguments else "")(
        arguments,
        prog_name="agy-fsm",
        standalone_mode=False,
        windows_expand_args=False,  # or `$VAR`, `~` and globs in a task would be expanded
        obj=WORDS if implicit else (),
    )
    return int(code or 0)


def _build(wanted: str) -> typer.Typer:
    """With only the command that is wanted, if that is known, since typer inspects each that it is given."""
    app = typer.Typer(pretty_exceptions_enable=False, context_settings={"help_option_names": ["-h", "--help"]})
    app.callback(epilog=EXAMPLES)(_root)
    for name, (group, command) in COMMANDS.items():
        if name == wanted or wanted not in COMMANDS:
            app.command(name, rich_help_panel=group, epilog=EXAMPLES if name == "run" else None)(command)
    if wanted not in COMMANDS:
        skill = typer.Typer(help="Install the call-agy skill for a host agent.")
        skill.command()(setup_commands.install)
        app.add_typer(skill, name="skill", rich_help_panel="Set up and clean up")
    return app


def _show_version(asked: bool) -> None:
    if asked:
        output.write(f"agy-fsm {__version__}\n")
        raise typer.Exit


def _root(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Hand one bounded task to agy, and get back a verdict that you can trust.

    `run` is the default command, and `agy-fsm run --help` lists its options.
    """


def _fail(arguments: list[str], status: Status, error: Exception) -> int:
    advice = getattr(error, "advice", "Correct that, or tell the user.")
    output.refuse(str(error), advice, status, as_json="--json" in arguments, to_stderr=arguments[:1] in _RAW_OUTPUT)
    return status.exit_code

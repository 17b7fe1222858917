"""The `agy-fsm` command: its subcommands, its default, and the net that no traceback gets past."""

import gc
import os
import sys
from collections.abc import Callable
from importlib import import_module
from typing import Annotated, Any, NoReturn

import typer
from typer.main import get_command

from .. import __version__
from ..api.reply import of_problem, problem_of
from ..machine.status import Status
from ..problem import Problem, invalid
from ..report.outcomes import exit_code
from . import output
from .plain_values import take_text_as_given

EXAMPLES = """\
Examples:

agy-fsm review --base main

agy-fsm delegate "Fix the test" --verify pytest --repair 2 --detach

agy-fsm wait RUN

RUN is a run id, a unique prefix of one, or a receipt's path.
"""
_SET_UP = "Set up and clean up"
# For each group of the help: the module of its commands, and their names.
GROUPS = {
    "Delegate": ("run_commands", ("review", "delegate", "run", "resume")),
    "Follow a run": ("follow_commands", ("status", "wait", "cancel", "list", "watch")),
    "Review its changes": ("patch_commands", ("diff", "apply", "undo", "discard")),
    "Audit": ("audit_commands", ("audit", "export", "usage", "diagram")),
    _SET_UP: ("setup_commands", ("doctor", "prune", "mcp")),
}
COMMANDS = {name: group for group, (_, names) in GROUPS.items() for name in names}
WORDS = (*COMMANDS, "skill")
OWN_OPTIONS = ("--help", "-h", "--version", "--install-completion", "--show-completion")

# Their stdout is a document or a protocol, which must not receive an error.
_RAW_OUTPUT = (["diff"], ["diagram"], ["mcp"])
# The collector is off while we import. With this threshold it stays idle through a short command too.
_COLLECT_AFTER = 100_000


def main() -> NoReturn:
    output.guard_standard_streams()
    arguments = sys.argv[1:] or (["--help"] if os.isatty(0) and os.isatty(1) else [])
    try:
        code = _dispatch(arguments)
    except (KeyboardInterrupt, typer.Abort):
        code = exit_code(Status.INTERRUPTED)
    except typer.TyperException as error:
        code = _fail(arguments, invalid(error.format_message()))
    except Problem as problem:
        code = _fail(arguments, problem)
    except Exception as error:
        code = _fail(arguments, problem_of(error))
    output.leave(code)


def build(wanted: str = "") -> typer.Typer:
    """The app, with only the command that is wanted if that is known, since typer inspects each that it is given."""
    app = typer.Typer(pretty_exceptions_enable=False, context_settings={"help_option_names": ["-h", "--help"]})
    app.callback(epilog=EXAMPLES)(_root)
    for name in [wanted] if wanted in COMMANDS else COMMANDS:
        group = COMMANDS[name]
        app.command(name, rich_help_panel=group, epilog=EXAMPLES if name == "run" else None)(_function(group, name))
    if wanted not in COMMANDS:
        skill = typer.Typer(help="Install the call-agy skill for a host agent.")
        skill.command("install")(_function(_SET_UP, "install"))
        app.add_typer(skill, name="skill", rich_help_panel=_SET_UP)
    return app


def _dispatch(arguments: list[str]) -> int:
    first = arguments[0] if arguments else ""
    implicit = first not in (*WORDS, *OWN_OPTIONS) and "_AGY_FSM_COMPLETE" not in os.environ
    if implicit:
        from .run_commands import refuse_lone_word

        refuse_lone_word(first, WORDS)
        arguments = ["run", *arguments]
    command = get_command(build(arguments[0] if arguments else ""))
    take_text_as_given(command)
    gc.freeze()
    gc.set_threshold(_COLLECT_AFTER)
    gc.enable()
    code = command(
        arguments,
        prog_name="agy-fsm",
        standalone_mode=False,
        windows_expand_args=False,  # or `$VAR`, `~` and globs in a task would be expanded
        obj=WORDS if implicit else (),
    )
    return int(code or 0)


def _function(group: str, name: str) -> Callable[..., Any]:
    function: Callable[..., Any] = getattr(import_module(f".{GROUPS[group][0]}", __package__), f"{name}_command")
    return function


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


def _fail(arguments: list[str], problem: Problem) -> int:
    reply, as_json = of_problem(problem), "--json" in arguments
    output.write(output.formatted(reply.keys, as_json), 2 if arguments[:1] in _RAW_OUTPUT and not as_json else 1)
    return reply.exit_code

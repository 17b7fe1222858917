"""The commands that start a run. Their options come from the table in request/options.py."""

import re
from collections.abc import Callable, Sequence
from inspect import Parameter, signature
from typing import Annotated, Any, TypeVar

import typer

from .. import api
from ..problem import invalid
from ..request import options as table
from . import parameters as p
from .brief import BriefTerminal
from .inputs import read_input
from .terminal import Terminal

Command = TypeVar("Command", bound=Callable[..., int])
Task = Annotated[str | None, typer.Argument(metavar="TASK", help="The task. Or give --task, --task-file or stdin.")]
Tasks = Annotated[
    list[str] | None, typer.Option("--task", "-t", metavar="TEXT", help="The task.", rich_help_panel=table.TASK)
]
TaskFiles = Annotated[
    list[str] | None,
    typer.Option("--task-file", metavar="PATH", help="A UTF-8 file that holds the task.", rich_help_panel=table.TASK),
]

_TYPES: dict[table.Kind, Any] = {table.SWITCH: bool, table.TEXT: str | None, table.LIST: list[str] | None}


def _taking(options: Sequence[table.Option]) -> Callable[[Command], Command]:
    """Declares these options to typer, in place of the command's `**given`."""

    def declare(command: Command) -> Command:
        *own, as_json, _ = signature(command).parameters.values()
        declared = [*own, *map(_parameter, options), as_json]
        command.__signature__ = signature(command).replace(parameters=declared)  # type: ignore[attr-defined]
        command.__annotations__ = {parameter.name: parameter.annotation for parameter in declared}
        return command

    return declare


def _parameter(option: table.Option) -> Parameter:
    info = typer.Option(
        *filter(None, (option.flag, option.short)),
        help=option.help,
        metavar=option.metavar or None,
        rich_help_panel=option.group,
        show_default=option.default or False,
    )
    default = False if option.kind is table.SWITCH else None
    return Parameter(
        option.field, Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[_TYPES[option.kind], info]
    )


@_taking(table.OF_RUN)
def run_command(
    context: typer.Context,
    task: Task = None,
    tasks: Tasks = None,
    task_files: TaskFiles = None,
    *,
    as_json: p.Json = False,
    **given: Any,
) -> int:
    """Delegate one task to agy. This is the default command."""
    refuse_lone_word(task or "", context.obj)
    text, options = read_input(task, tasks, task_files, given, required=True)
    terminal = Terminal(options, as_json)
    return terminal.conclude(api.run(text, options, observer=terminal))


@_taking(table.OF_REVIEW)
def review_command(
    task: Task = None, tasks: Tasks = None, task_files: TaskFiles = None, *, as_json: p.Json = False, **given: Any
) -> int:
    """Have agy review the uncommitted work, a branch, or what a task names.

    It runs with --mode plan --sandbox --allow read-only. Findings on changes are checked against the files.
    """
    if task and not given["base"] and re.fullmatch(r"(?a)\w[\w./~^-]*", task):
        raise invalid(f"'{task}' alone could be a branch or a task.", f"Give --base {task}, or --task {task}.")
    text, options = read_input(task, tasks, task_files, given, required=False)
    terminal = BriefTerminal(options, as_json)
    return terminal.conclude(api.review(text, options, observer=terminal))


@_taking(table.OF_DELEGATE)
def delegate_command(
    task: Task = None, tasks: Tasks = None, task_files: TaskFiles = None, *, as_json: p.Json = False, **given: Any
) -> int:
    """Have agy edit files in the workspace.

    It runs with --mode accept-edits --sandbox --allow read-only; and if --verify is given, with --allow check.
    """
    text, options = read_input(task, tasks, task_files, given, required=True)
    terminal = BriefTerminal(options, as_json)
    return terminal.conclude(api.delegate(text, options, observer=terminal))


@_taking(table.OF_RESUME)
def resume_command(
    run: p.Run,
    task: Task = None,
    tasks: Tasks = None,
    task_files: TaskFiles = None,
    *,
    as_json: p.Json = False,
    **given: Any,
) -> int:
    """Take another turn in a run's conversation; with no task, send its recovery prompt.

    The workspace, mode, sandbox, scope, model and limits carry over. What grants authority must be repeated.
    """
    text, options = read_input(task, tasks, task_files, given, required=False)
    terminal = Terminal(options, as_json)
    return terminal.conclude(api.resume(run, text, options, observer=terminal))


def refuse_lone_word(word: str, commands: Sequence[str]) -> None:
    """Refuses a word that could be meant as a command, since a slip must not spend tokens."""
    if not (commands and re.fullmatch(r"(?a)[A-Za-z][\w-]*", word)):
        return
    import difflib

    as_task = f"if that word really is the task, --task {word}."
    if close := difflib.get_close_matches(word.lower(), [*commands, "help", "version"], 1, 0.75):
        meant = close[0] if close[0] in commands else f"--{close[0]}"
        raise invalid(f"'{word}' looks like the command `{meant}`, not like a task.", f"Use `{meant}`; or, {as_task}")
    raise invalid(f"'{word}' is no command, and one word alone is not taken for a task.", f"See --help; or, {as_task}")

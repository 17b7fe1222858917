"""The commands that start a run."""

import difflib
from collections.abc import Sequence
from dataclasses import fields

import typer

from ..machine.terms import Limits
from ..records.store import find_run
from ..request.values import InvalidRequest, Options
from . import options as o


def run(
    context: typer.Context,
    task: o.Task = None,
    task_option: o.TaskOption = None,
    task_file: o.TaskFile = None,
    workspace: o.Workspace = ".",
    hints: o.Hints = None,
    conversation: o.Conversation = None,
    continue_latest: o.Continue = False,
    mode: o.Mode = None,
    sandbox: o.Sandbox = False,
    allow: o.Allow = None,
    add_dirs: o.AddDirs = None,
    trust_workspace: o.Trust = False,
    skip_permissions: o.SkipPermissions = False,
    verify: o.Verify = None,
    scope: o.Scope = None,
    isolate: o.Isolate = False,
    json_schema: o.Schema = None,
    timeout: o.Timeout = None,
    wrapper_timeout: o.WrapperTimeout = None,
    idle_timeout: o.IdleTimeout = None,
    idle_grace: o.IdleGrace = None,
    verify_timeout: o.VerifyTimeout = None,
    model: o.Model = None,
    effort: o.Effort = None,
    agent: o.Agent = None,
    agy_binary: o.AgyBinary = None,
    output: o.Output = None,
    raw_output: o.RawOutput = None,
    force: o.Force = False,
    detach: o.Detach = False,
    dry_run: o.DryRun = False,
    as_json: o.Json = False,
) -> int:
    """Delegate one task to agy. This is the default command."""
    from ..request.task import read_task
    from ..request.validation import request_of, terms_of
    from .delegation import delegate

    refuse_typo(task or "", context.obj)
    terms = terms_of(options := _options(context))
    text = read_task(task, task_option or [], task_file or [], terms.limits.idle_timeout)
    return delegate(request_of(text, terms, options), detach, dry_run, as_json)


def resume(
    context: typer.Context,
    run: o.Run,
    task: o.Task = None,
    task_option: o.TaskOption = None,
    task_file: o.TaskFile = None,
    hints: o.Hints = None,
    allow: o.Allow = None,
    add_dirs: o.AddDirs = None,
    trust_workspace: o.Trust = False,
    skip_permissions: o.SkipPermissions = False,
    verify: o.Verify = None,
    json_schema: o.Schema = None,
    timeout: o.Timeout = None,
    wrapper_timeout: o.WrapperTimeout = None,
    idle_timeout: o.IdleTimeout = None,
    idle_grace: o.IdleGrace = None,
    verify_timeout: o.VerifyTimeout = None,
    agy_binary: o.AgyBinary = None,
    output: o.Output = None,
    raw_output: o.RawOutput = None,
    force: o.Force = False,
    detach: o.Detach = False,
    dry_run: o.DryRun = False,
    as_json: o.Json = False,
) -> int:
    """Take another turn in a run's conversation; with no task, send its recovery prompt.

    The workspace, mode, sandbox, scope, model and limits carry over. What grants authority must be repeated.
    """
    from ..operations.resume import resumed
    from ..request.task import read_task
    from .delegation import delegate

    folder = find_run(run)
    text = read_task(task, task_option or [], task_file or [], Limits().idle_timeout, required=False)
    return delegate(resumed(folder, text, _options(context)), detach, dry_run, as_json)


def refuse_typo(word: str, commands: Sequence[str]) -> None:
    """A slip of the finger must not spend tokens."""
    if not (commands and word.isalpha() and len(word) < 20):
        return
    if close := difflib.get_close_matches(word.lower(), [*commands, "help", "version"], 1, 0.75):
        meant = close[0] if close[0] in commands else f"--{close[0]}"
        advice = f"Use `agy-fsm {meant}`; or, if that word really is the task, --task {word}."
        raise InvalidRequest(f"'{word}' looks like the command `{meant}`, not like a task.", advice)


def _options(context: typer.Context) -> Options:
    given = {field.name: context.params[field.name] for field in fields(Options) if field.name in context.params}
    return Options(**{name: value for name, value in given.items() if value is not None})

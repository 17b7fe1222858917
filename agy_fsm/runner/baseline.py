"""The check's first run, before agy's: whether it could start at all, and what it wrote."""

import difflib
import os
import re
import shutil
from collections.abc import Mapping
from pathlib import Path

from ..checks import missing, shell
from ..checks.steps import steps_of
from ..isolation import copies
from ..isolation.site import Site
from ..jobs.authorship import Suspects
from ..jobs.description import sample_of, shown
from ..jobs.ignored_changes import losses
from ..jobs.ledger import Ledger
from ..jobs.set_aside import keep_what_was_destroyed
from ..machine.events import Baselined, Passed
from ..machine.facts import Capability
from ..machine.warnings import Warn
from ..masking import mask
from ..problem import invalid
from ..receipt.history import History
from ..report.failures import NO_SUCH_COMMAND
from ..store.folders import RunFolder
from ..workspace.changes import Changes
from ..workspace.git import Uncomparable, ask_users_git

# `cmd /c` gives 1 for a program that it cannot find.
_NOT_STARTED = (*NO_SUCH_COMMAND, 1) if os.name == "nt" else NO_SUCH_COMMAND
_PYTHON_RUNNERS = ("pytest", "unittest", "coverage", "mypy", "ruff", "flake8", "pylint", "black", "tox", "nox")
_WINDOWS_SCRIPTS = (".bat", ".cmd", ".ps1", ".py")  # cmd.exe finds these in the current folder


def outcome(code: int | None, tail: str, history: History, site: Site, env: Mapping[str, str], home: Path) -> Baselined:
    """A program counts as missing only if the shell's exit code and its own complaint both say so."""
    posture = history.run.terms.posture
    if code and site.original and (lacking := _left_behind(tail, posture.verify, site, env, home)):
        return Baselined(code, tail, *map(mask, lacking))
    if code and (module := _missing_runner(tail, posture.verify)):
        return Baselined(code, tail, module)
    commands = shell.commands(posture.verify) if code in _NOT_STARTED else []
    for position, command in enumerate(command for command in commands if command.words):
        program = site.redirect(shell.expanded(command.words[0], env))
        complaint = re.search(rf"""(?m)(^|: )['"‘]?{re.escape(program)}(['"’]|: |\s*$)""", tail)  # noqa: RUF001
        if complaint and not command.optional and _is_beyond_agy(program, position, site, env, Path(posture.workspace)):
            return Baselined(code, tail, mask(program))
    return Baselined(code, tail)


def attribute(folder: RunFolder, history: History, ended_at: float | None = None) -> Passed:
    """Books all that differs from the snapshot as the check's, so that agy's account starts from here.

    Those changes are in the job's one patch, like the ones of the check's later runs. Left out of it, they would stay
    after `undo`, and an edit that agy makes on top of them in a copy would not apply to the original.
    `ended_at` is for a run that was killed meanwhile.
    """
    if Capability.DISCARD in history.can or Warn.CHANGES_UNKNOWN.code in history.warnings:
        return Passed()
    try:
        account = Ledger(folder.changes, Path(history.directory)).enter(0, Suspects(check=True), [], ended_at)
        for wrote in () if history.run.terms.posture.isolate else (account.turn, account.late):
            keep_what_was_destroyed(wrote, folder.changes, folder.set_aside)
    except (OSError, Uncomparable) as why:
        reason = f"What the first run of --verify wrote cannot be told from agy's work, since {why}."
        raise invalid(reason, "Add --no-baseline, or ask the user to fix that.") from why
    return Passed(check_wrote=sample_of([*_names(account.turn), *(f"perhaps {name}" for name in _names(account.late))]))


def _names(wrote: Changes) -> list[str]:
    return [shown(file.path, wrote) for file in (*wrote.files, *losses(wrote))]


def _left_behind(tail: str, check: str, site: Site, env: Mapping[str, str], home: Path) -> tuple[str, str] | None:
    """For a copy at its own path."""
    steps = steps_of(site.redirect_command(check), site.directory, env)
    within = Changes(prefix=copies.prefix_of(site.directory, home))
    return missing.left_behind(tail, steps, within.root(Path(site.original)), within.root(site.directory))


def _missing_runner(tail: str, check: str) -> str:
    """One that `python -m` does not find. Any other module may be one that agy is to write."""
    named = re.search(r"(?m)python[\d.]*(\.exe)?: No module named (\w+)$", tail)
    is_needed = named and any(named[2] in each.words and not each.optional for each in shell.commands(check))
    return named[2] if named and is_needed and difflib.get_close_matches(named[2], _PYTHON_RUNNERS, 1, 0.8) else ""


def _is_beyond_agy(program: str, position: int, site: Site, env: Mapping[str, str], workspace: Path) -> bool:
    """Whether no edit in the workspace would supply the program."""
    if not os.path.dirname(program) and not (os.name == "nt" and program.lower().endswith(_WINDOWS_SCRIPTS)):
        return shutil.which(program, path=env.get("PATH")) is None
    place = Path(os.path.normpath(site.seen_at / program))
    if not place.is_relative_to(site.seen_at):
        return os.path.isabs(program)  # After a `cd`, a relative path may well lead back in.
    path = place.relative_to(site.seen_at)
    if position and not (workspace / path).exists():  # An earlier part of the command may be meant to build it.
        return False
    try:
        return ask_users_git(workspace, "-c", "core.fsmonitor=", "check-ignore", "-q", f"./{path}").returncode == 0
    except Uncomparable:
        return False

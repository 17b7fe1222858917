"""`diff`, `undo` and `apply`. Any run of a job names the whole job."""

import os
import re
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from ...jobs import undo as undoing
from ...jobs.apply import Landed, Landing, NotPutBack
from ...jobs.description import shown, why_not_in_patch
from ...jobs.ended_run import EndedRun
from ...jobs.job import Job, opened
from ...machine.facts import Call
from ...machine.status import Status
from ...machine.terms import SECOND, Limits
from ...machine.warnings import Warn
from ...problem import REFUSED, Problem, call_on, invalid
from ...receipt.reader import header_of
from ...report.outcomes import exit_code
from ...store import claims
from ...store.runs import find_run
from ...text import Next, bounded, counted, one_line, sample, shortened
from ...workspace.changes import Changes, FileChange
from ...workspace.writing import transfer
from ..reply import Reply, verb

PATIENCE = 600.0  # seconds to wait for another `apply` or `undo` in the same workspace, whose check may be long
MOST_NAMED = 30
OUTPUT_LINES = 20  # of a check that failed


@verb
def diff(run: str, turn: bool = False) -> Reply:
    """The job's patch; or with `turn`, only what this one run changed."""
    with ExitStack() as stack:
        folder = find_run(run)
        stored = EndedRun(folder).turn_changes if turn else stack.enter_context(opened(folder)).changes()
        changes, patch = stored.changes, stored.patch
    files = [_described(file, changes) for file in changes.files]
    left_out = (file for file in files if file["not_in_patch"])
    notices = [f"{f['path']} was {f['change']}, but is not in the patch, being {f['not_in_patch']}." for f in left_out]
    notices += [
        f"{shown(f.path, changes)} was {f.kind}, but git ignores it, so no patch shows it." for f in changes.ignored
    ]
    notices += [f"Git's state changed, which no patch shows: {change}" for change in changes.git]
    keys = {"changed_files": len(files), "files": files, "patch": patch.decode(errors="replace")}
    return Reply(keys, body=patch, notices=_bounded(notices))


@verb
def undo(run: str, partial: bool = False) -> Reply:
    """Reverses the job's changes, and names what it could not. `partial` goes on without the files that we lack."""
    with _job_for(call_to_undo(run, partial)) as (job, run_id):
        undone, root = undoing.undo(job, partial), job.root
    reason = _did("Reversed", undone.written, "undo")
    step = Next("To reverse this:", call_on("apply", run_id)) if undone.can_be_reapplied else Next()
    if undone.set_aside:
        reason += " What that replaced in ignored files, hooks and config is kept at set_aside."
    if undone.still_changed:
        reason += f" Still changed: {sample([*map(_subject, undone.still_changed)])}."
        step = Next("Tell the user what is still changed.")
    if undone.git_commands:
        step = Next(f"Undo writes no ref. Ask the user whether to run each git_command, in order, in {root}.")
    keys = {
        "run_id": run_id,
        "changed_files": len(undone.written),
        "set_aside": str(undone.set_aside or ""),
        "still_changed": _bounded(undone.still_changed) or "",
        "git_command": undone.git_commands or "",
    }
    return Reply({**keys, "reason": reason, "next": step, "status": "UNDONE"})


@verb
def apply(run: str, verify: str | None = None, merge: bool = False) -> Reply:
    """Writes the job's changes into the workspace. If `verify` then fails there, they are taken out again."""
    if verify is not None and (not verify.strip() or "\0" in verify):
        raise invalid("--verify needs a command.")
    with _job_for(call_to_apply(run, verify, merge)) as (job, run_id):
        check = _Check(verify, job.last.history.run.terms.limits) if verify else None
        landed, ending = Landing(job).carry_out(merge, check), job.last.status
    if check and not landed.passed:
        return _put_back(run_id, landed, check)
    reason = _did("Applied", landed.written, "apply") + (" The check passed." if check else "")
    if landed.left_in_copy:
        reason += f" Left in the copy, since git ignores them: {sample(landed.left_in_copy)}."
    if landed.written and ending is not Status.SUCCESS:
        reason += f" The job had ended as {ending}."
    step = Next("To reverse this:", call_on("undo", run_id)) if landed.written else Next()
    if landed.conflicts:
        reason += f" Conflicts remain in {sample(list(landed.conflicts))}."
        step = Next("Resolve each conflict; or to reverse all of this:", call_on("undo", run_id))
    if landed.check_wrote:
        reason += f" Changed during the check: {sample(landed.check_wrote)}."
    keys = {
        "run_id": run_id,
        "changed_files": len(landed.written),
        "conflict": _bounded([f"{path}: {what}" for path, what in landed.conflicts.items()]) or "",
        "warnings": Warn.VERIFY_WROTE.code if landed.check_wrote else "",
    }
    return Reply({**keys, "reason": reason, "next": step, "status": "APPLIED"})


def call_to_undo(run: str, partial: bool) -> Call:
    return call_on("undo", run, ("partial", "")) if partial else call_on("undo", run)


def call_to_apply(run: str, verify: str | None, merge: bool) -> Call:
    options = [("verify", verify)] if verify else []
    if merge:
        options.append(("merge", ""))
    return call_on("apply", run, *options)


class _Check:
    """The command of `apply --verify`. It has as long as the run's own check had."""

    def __init__(self, command: str, limits: Limits) -> None:
        self._command, self._seconds = command, limits.verify_timeout / SECOND
        self.ending = self.tail = ""

    def __call__(self, workspace: Path) -> bool:
        from ...runner.check import run_check

        code, self.tail = run_check(self._command, workspace, self._seconds)
        self.ending = f"did not finish in {self._seconds:g}s" if code is None else f"exited with code {code}"
        return code == 0


def _put_back(run_id: str, landed: Landed, check: _Check) -> Reply:
    lines = [line for line in check.tail.splitlines() if line.strip()]
    said = f" ({shortened(lines[-1], 200)})" if lines else ""
    outcome = f"{counted(len(landed.written), 'file')} put back" if landed.written else "there was nothing to put back"
    reason = f"In the workspace, the --verify command {check.ending}{said}; {outcome}."
    if landed.check_wrote:
        reason += f" Changed during the check, and left so: {sample(landed.check_wrote)}."
    if landed.set_aside:
        reason += f" What was written to {sample(list(landed.set_aside))} during the check is kept at set_aside."
    advice = "The job's work does not pass in the workspace as it is now. Start a new run on this failure; its patch:"
    keys = {
        "run_id": run_id,
        "changed_files": 0,
        "set_aside": _bounded([*map(str, landed.set_aside.values())]) or "",
        "verify_output": lines[-OUTPUT_LINES:] or "",
        "warnings": Warn.VERIFY_WROTE.code if landed.check_wrote or landed.set_aside else "",
        "reason": reason,
        "next": Next(advice, call_on("diff", run_id)),
        "status": Status.VERIFY_FAILED,
    }
    return Reply(keys, exit_code(Status.VERIFY_FAILED))


@contextmanager
def _job_for(call: Call) -> Iterator[tuple[Job, str]]:
    """The job and the run's id, with the workspace to ourselves. A refusal of the writing becomes a `Problem`."""
    folder = find_run(dict(call.arguments)["run"])
    with ExitStack() as stack:
        job = stack.enter_context(opened(folder))
        activity, changes = f"apply-{zlib.crc32(os.fsencode(job.root)):08x}", job.last.job_changes.changes
        try:
            if folder.is_stored:
                stack.enter_context(claims.exclusive(activity, folder.home, PATIENCE))
        except TimeoutError as error:
            reason = "Another apply or undo is still at work in this workspace."
            raise Problem(Status.WORKSPACE_BUSY, reason, "Repeat this command once that has ended.") from error
        try:
            yield job, header_of(folder).run_id
        except transfer.Refused as refusal:
            raise _refusal(call, folder.run_id, refusal, changes) from refusal


def _refusal(call: Call, run_id: str, refusal: transfer.Refused, changes: Changes) -> Problem:
    named = _named({shown(path, changes): why for path, why in refusal.obstacles.items()})
    if isinstance(refusal, NotPutBack):
        reason = f"The --verify command did not pass, and the job's files could not be put back. {named}"
        return Problem(Status.ERROR, reason, "Once that is put right:", call_on("undo", run_id))
    if isinstance(refusal, transfer.Unfinished):
        reason = f"Only some of the files were written. {named}"
        return Problem(Status.ERROR, reason, "Once that is put right, finish with:", call)
    reason = f"Nothing was changed. {named}"
    if call.verb == "apply" and set(refusal.obstacles.values()) == {transfer.IN_THE_WAY}:
        advice = "Ask the user; or to write conflict markers and resolve them yourself:"
        return Problem(REFUSED, reason, advice, call_on("apply", run_id, ("merge", "")))
    if call.verb == "undo" and refusal.obstacles.keys() <= {file.path for file in changes.files if file.lost}:
        advice = "Ask the user to put that right by hand, and repeat this; or to reverse all the other files:"
        return Problem(REFUSED, reason, advice, call_to_undo(run_id, partial=True))
    advice = f"Ask the user. Repeat this once the way is clear, or {call.verb} it by hand from:"
    return Problem(REFUSED, reason, advice, call_on("diff", run_id))


def _described(file: FileChange, changes: Changes) -> dict[str, Any]:
    path = shown(file.path, changes)
    return {"path": path, "change": file.kind, "by": file.by, "not_in_patch": why_not_in_patch(file) or None}


def _did(done: str, paths: list[str], action: str) -> str:
    return f"{done} {counted(len(paths), 'file')}: {sample(paths)}." if paths else f"No file is left to {action}."


def _named(obstacles: dict[str, str]) -> str:
    by_cause: dict[str, list[str]] = {}
    for path, why in list(obstacles.items())[:MOST_NAMED]:
        by_cause.setdefault(why, []).append(one_line(path))
    named = " ".join(f"{', '.join(paths)}: {why}." for why, paths in by_cause.items())
    return f"{named} And {len(obstacles) - MOST_NAMED} more." if len(obstacles) > MOST_NAMED else named


def _bounded(lines: list[str]) -> list[str]:
    return bounded(lines, MOST_NAMED)


def _subject(line: str) -> str:
    """What a line of `still_changed` is about, without its details."""
    return re.split(r": | \(", line)[0]

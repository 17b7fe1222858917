"""What `apply`, `undo` and `discard` share: having the job to themselves, and saying no."""

import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack, suppress
from pathlib import Path
from typing import Any

from .. import files
from ..jobs.advice import call_for, described
from ..jobs.apply import finish_killed_checks
from ..jobs.composition import files_of
from ..jobs.description import shown
from ..jobs.job import Job, opened, paths_in
from ..jobs.lineage import lineage_of
from ..jobs.secrets import secrets_of_job
from ..jobs.selection import selected
from ..jobs.transfers import Effects, carry_out
from ..machine.job.events import Apply, Discard, Undo
from ..machine.job.memory import Pieces
from ..machine.job.places import JobPlace
from ..machine.status import Status
from ..masking import mask_known, mask_within
from ..problem import REFUSED, Problem, call_on, invalid
from ..process.caller import host_program, user_name
from ..process.interrupts import Doorbell
from ..request.values import Caller
from ..runner.check import WorkspaceCheck
from ..runner.observer import Observer
from ..store import claims
from ..store.runs import find_run
from ..text import bounded, counted, one_line, sample
from ..workspace.writing import transfer
from ..workspace.writing.replace import STOPPED, explained

PATIENCE = 600.0  # seconds to wait for another `apply` or `undo` in the same workspace, whose check may be long
MOST_NAMED = 30
_RETRY = 0.05  # seconds


class JobCommand:
    """One command on a job. It holds the journal's lock from entering to leaving, and `cancel` can reach it."""

    def __init__(self, run: str, caller: Caller | None, observer: Observer | None, patience: float = PATIENCE) -> None:
        self._folder, self._caller, self._held = find_run(run), caller or Caller(), ExitStack()
        self._deadline = time.monotonic() + patience
        self.run_id, self.check = self._folder.run_id, WorkspaceCheck()
        if observer:
            observer.may_cancel(self.check.stop)

    def __enter__(self) -> "JobCommand":
        if not self._folder.is_stored:
            raise invalid(
                f"{self._folder.receipt} is a copy of a receipt, which has no changes beside it.", "Give the run_id."
            )
        with ExitStack() as held:
            journal = lineage_of(self._folder).journal
            journal.run.journal_lock.touch(0o600)
            self._patiently(held, lambda: files.locked(journal.run.journal_lock, 2 * _RETRY))
            with suppress(OSError):  # A file system without FIFOs costs only the `cancel` command, which will say so.
                journal.bell.unlink(missing_ok=True)
                held.callback(Doorbell(journal.bell, self.check.stop).close)
            held.enter_context(secrets_of_job(self._folder))
            self.job: Job = held.enter_context(opened(self._folder, held=True))
            self.job.journal.refuse_if_damaged()
            if not self.job.last.launched:
                aside, advice = self._folder.set_aside, "Nothing is left to do."
                if aside.exists():
                    advice = f"Tell the user that what its check overwrote or removed is kept in {aside}."
                raise Problem(REFUSED, f"Run {self.run_id} never started agy, so it has no patch.", advice)
            self._held, self._first_entry = held.pop_all(), len(self.job.journal.entries)
        return self

    def __exit__(self, *_: object) -> None:
        self._held.close()

    def is_stopped(self) -> bool:
        return bool(self.check.stopped_by)

    def paths(self, given: Sequence[str], cwd: Path | None, moving: Pieces, private: bool) -> tuple[str, ...]:
        """The paths from the root. If they name all that shows of the `moving` pieces, the rest of those go along."""
        job = self.job
        if not given or job.state is JobPlace.DISCARDED:
            return ()
        changes = job.last.job_changes.changes
        hidden = set() if private or job.is_isolated else {file.path for file in changes.private}
        chosen = selected(given, paths_in(job.pieces) - hidden, job.changes(), job.workspace, cwd, self.run_id)
        if files_of(job.changes_in(moving).changes).keys() - hidden <= chosen:
            chosen |= paths_in(moving)
        return tuple(sorted(chosen))

    def accept(self, command: Apply | Undo | Discard) -> None:
        """Raises a `Problem` unless a rule of the job's machine takes the command."""
        if self.job.journal.accepts(command):
            return
        news, step = described(self.job.journal, self._folder)
        raise Problem(REFUSED, f"Nothing was changed. {news}", *(step or ("", None)))

    def carry_out(self, command: Apply | Undo | Discard, effects: Effects) -> None:
        job = self.job
        try:
            with ExitStack() as held:
                if not isinstance(command, Discard):  # That writes no file of the user's, and must work on a full disk.
                    with explained(str(job.journal.folder.run.path)):
                        self._patiently(held, lambda: claims.writing(job.journal.folder, job.root))
                        held.enter_context(job.journal.folder.room_kept())
                        finish_killed_checks(job)
                carry_out(job, command, effects, user_name(), self._caller.host or host_program())
        except transfer.Refused as refusal:
            raise self._refusal(command, refusal) from refusal

    def keys(self, **own: Any) -> dict[str, Any]:
        """The command's own keys, between those that all three print."""
        own = mask_within(own)
        ending = {name: own.pop(name) for name in ("reason", "next", "status")}
        return {
            "run_id": self.run_id,
            **own,
            "journal_sha256": self.job.journal.sha256,
            "job_state": self.job.state,
            **ending,
        }

    def _patiently(self, held: ExitStack, claim: Callable[[], AbstractContextManager[None]]) -> None:
        while not self.check.stopped_by:
            try:
                return held.enter_context(claim())
            except (TimeoutError, claims.BeingWritten) as error:
                if time.monotonic() >= self._deadline:
                    reason = "Another apply or undo is still at work, so nothing was changed."
                    raise Problem(
                        Status.WORKSPACE_BUSY, reason, "Repeat this after:", call_on("wait", self.run_id)
                    ) from error
                time.sleep(_RETRY)
        raise Problem(
            Status.INTERRUPTED,
            f"It was stopped by {self.check.stopped_by}, and nothing was changed.",
            "Repeat it if need be.",
        )

    def _refusal(self, command: Apply | Undo | Discard, refusal: transfer.Refused) -> Problem:
        run, job = self.run_id, self.job
        if isinstance(command, Discard):
            return Problem(
                Status.ERROR,
                f"The job's files could not all be removed: {refusal}.",
                "Once that is put right:",
                call_for(command, run),
            )
        changes = job.last.job_changes.changes
        named = _named({shown(path, changes): why for path, why in refusal.obstacles.items()})
        if any(entry.target is JobPlace.ROLLING_BACK for entry in job.journal.entries[self._first_entry :]):
            reason = f"The --verify command did not pass, and the job's files could not be put back. {named}"
            return Problem(
                Status.ERROR, reason, "Once that is put right:", call_for(Undo(job.id, command.paths), run, job.root)
            )
        if isinstance(refusal, transfer.Unfinished):
            reason = f"The {command.kind()} stopped half-way, so the job is unfinished. {named}"
            return Problem(
                Status.ERROR, reason, "Once that is put right, finish with:", call_for(command, run, job.root)
            )
        if STOPPED in refusal.obstacles.values():
            reason = f"The {command.kind()} was stopped by {self.check.stopped_by}, and every file is as it was."
            return Problem(Status.INTERRUPTED, reason, "To try again:", call_for(command, run, job.root))
        reason = f"Nothing was changed. {named}"
        if isinstance(command, Apply) and isinstance(refusal, transfer.Mergeable):
            advice = "Ask the user; or to write conflict markers and resolve them yourself:"
            return Problem(REFUSED, reason, advice, call_for(Apply(job.id, command.paths, merge=True), run, job.root))
        if isinstance(command, Undo) and refusal.obstacles.keys() <= {file.path for file in changes.files if file.lost}:
            advice = "Ask the user to put that right by hand, and repeat this; or to reverse all the other files:"
            return Problem(REFUSED, reason, advice, call_for(Undo(job.id, command.paths, partial=True), run, job.root))
        advice = f"Ask the user. Repeat this once the way is clear, or {command.kind()} it by hand from:"
        return Problem(REFUSED, reason, advice, call_on("diff", run))


def did(done: str, paths: list[str], action: str) -> str:
    return f"{done} {counted(len(paths), 'file')}: {sample(paths)}." if paths else f"No file is left to {action}."


def some(lines: Sequence[str]) -> list[str] | str:
    """A key with a line for each, which is left out if there are none."""
    return bounded(lines, MOST_NAMED) or ""


def _named(obstacles: dict[str, str]) -> str:
    by_cause: dict[str, list[str]] = {}
    for path, why in list(obstacles.items())[:MOST_NAMED]:
        by_cause.setdefault(why, []).append(one_line(mask_known(path)))
    named = " ".join(f"{', '.join(paths)}: {why}." for why, paths in by_cause.items())
    return f"{named} And {len(obstacles) - MOST_NAMED} more." if len(obstacles) > MOST_NAMED else named

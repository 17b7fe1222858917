"""Which live run holds which conversation and workspace, and where an `apply` or an `undo` is writing.

A claim counts only while its run's lock is held, or its journal's.
"""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from .. import files
from ..codec import decode, encode
from ..frozen import Frozen
from ..machine.status import Status
from ..paths import is_within
from ..problem import Problem, call_on
from .folders import LOCK_PATIENCE, RunFolder
from .homes import homes
from .journals import JournalFolder


class BeingWritten(Problem):
    """An `apply` or an `undo` is at work in the workspace."""


class Claim(Frozen):
    conversation: str = ""
    workspace: str = ""  # empty for an isolated run
    edits: bool = False
    read_only: bool = False

    def shares_files_with(self, other: "Claim") -> bool:
        ours, theirs = self.workspace, other.workspace
        return bool(ours and theirs) and (is_within(ours, theirs) or is_within(theirs, ours))


def stake(folder: RunFolder, claim: Claim) -> None:
    """Records the claim in place of this run's earlier one, or raises a `Problem` that names the holder."""
    with _one_at_a_time(folder.home):
        others = [(other, theirs) for other, theirs in _live_claims() if other != folder]
        for other, theirs in others:
            if claim.conversation and claim.conversation == theirs.conversation:
                reason = f"Run {other.run_id} is still using this conversation."
                raise Problem(Status.CONVERSATION_BUSY, reason, call=call_on("wait", other.run_id))
        neighbours = {other: theirs for other, theirs in others if claim.shares_files_with(theirs)}
        for other, theirs in neighbours.items():
            if claim.edits and theirs.edits:
                reason = f"Run {other.run_id} is editing this workspace; wait, or --isolate."
                raise Problem(Status.WORKSPACE_BUSY, reason, call=call_on("wait", other.run_id))
        if not claim.read_only:
            _refuse_beside_writers(claim)
        for other in neighbours:
            _note_overlap(folder, other)
            _note_overlap(other, folder)
        files.write_private(_claim_file(folder), json.dumps(encode(claim)))


@contextmanager
def writing(journal: JournalFolder, root: Path) -> Iterator[None]:
    """Has the files below `root` for the journal's command: a rollback must not take another's edits with it."""
    claim, file = Claim(workspace=str(root)), _claim_file(journal.run).with_suffix(".writing")
    with _one_at_a_time(journal.run.home):
        for other, theirs in _live_claims():
            if claim.shares_files_with(theirs) and not theirs.read_only:
                reason = f"Run {other.run_id} may be editing this workspace, so nothing was changed."
                raise Problem(Status.WORKSPACE_BUSY, reason, "Repeat this after:", call_on("wait", other.run_id))
        file.unlink(missing_ok=True)  # of a command that was killed
        _refuse_beside_writers(claim)
        files.write_private(file, json.dumps(encode(claim)))
    try:
        yield
    finally:
        with suppress(OSError):
            file.unlink()


def release(folder: RunFolder) -> None:
    with suppress(OSError):
        _claim_file(folder).unlink()


def live_runs() -> list[RunFolder]:
    return [folder for folder, _ in _live_claims()]


def overlaps(folder: RunFolder) -> tuple[str, ...]:
    """The runs that shared this one's workspace at any time."""
    return tuple(sorted(mark.name.removeprefix("overlap-") for mark in folder.path.glob("overlap-*")))


@contextmanager
def _one_at_a_time(home: Path) -> Iterator[None]:
    lock = files.make_folder(home / "live") / "claim.lock"
    lock.touch(0o600)
    with files.locked(lock, LOCK_PATIENCE):
        yield


def _refuse_beside_writers(claim: Claim) -> None:
    for other, theirs in _claims_in("*.writing", lambda run: JournalFolder(run).is_in_use()):
        if claim.shares_files_with(theirs):
            reason = f"An apply or an undo of run {other.run_id} is still at work in this workspace."
            raise BeingWritten(Status.WORKSPACE_BUSY, reason, "Repeat this after:", call_on("wait", other.run_id))


def _claim_file(folder: RunFolder) -> Path:
    return folder.home / "live" / f"{folder.run_id}.json"


def _live_claims() -> Iterator[tuple[RunFolder, Claim]]:
    return _claims_in("*.json", RunFolder.is_live)


def _claims_in(pattern: str, holds: Callable[[RunFolder], bool]) -> Iterator[tuple[RunFolder, Claim]]:
    for home in homes():
        for path in (home / "live").glob(pattern):
            folder = RunFolder.within(home, path.stem)
            with suppress(OSError, ValueError, TypeError):  # One damaged run must not stop another.
                if holds(folder):
                    yield folder, decode(Claim, json.loads(path.read_bytes()))
                else:
                    path.unlink()


def _note_overlap(folder: RunFolder, other: RunFolder) -> None:
    with suppress(OSError):  # Its home may be read-only to us.
        (folder.path / f"overlap-{other.run_id}").touch(0o600)

"""Which live run holds which conversation and workspace. A claim counts only while its run's lock is held."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from .. import files
from ..codec import decode, encode
from ..frozen import Frozen
from ..machine.status import Status
from ..problem import Problem, call_on
from .folders import LOCK_PATIENCE, RunFolder
from .homes import homes


class Claim(Frozen):
    conversation: str = ""
    workspace: str = ""  # empty for an isolated run
    edits: bool = False
    read_only: bool = False

    def shares_files_with(self, other: "Claim") -> bool:
        ours, theirs = Path(self.workspace), Path(other.workspace)
        nested = ours.is_relative_to(theirs) or theirs.is_relative_to(ours)
        return bool(self.workspace and other.workspace and nested)


def stake(folder: RunFolder, claim: Claim) -> None:
    """Records the claim in place of this run's earlier one, or raises a `Problem` that names the holder."""
    with exclusive("claim", folder.home, LOCK_PATIENCE):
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
        for other in neighbours:
            _note_overlap(folder, other)
            _note_overlap(other, folder)
        files.write_private(_claim_file(folder), json.dumps(encode(claim)))


def release(folder: RunFolder) -> None:
    with suppress(OSError):
        _claim_file(folder).unlink()


def live_runs() -> list[RunFolder]:
    return [folder for folder, _ in _live_claims()]


def overlaps(folder: RunFolder) -> tuple[str, ...]:
    """The runs that shared this one's workspace at any time."""
    return tuple(sorted(mark.name.removeprefix("overlap-") for mark in folder.path.glob("overlap-*")))


@contextmanager
def exclusive(activity: str, home: Path, patience: float) -> Iterator[None]:
    """Lets one holder at a time into the block, among all that name the same activity."""
    lock = files.make_folder(home / "live") / f"{activity}.lock"
    lock.touch(0o600)
    with files.locked(lock, patience):
        yield


def _claim_file(folder: RunFolder) -> Path:
    return folder.home / "live" / f"{folder.run_id}.json"


def _live_claims() -> Iterator[tuple[RunFolder, Claim]]:
    for home in homes():
        for path in (home / "live").glob("*.json"):
            folder = RunFolder.within(home, path.stem)
            with suppress(OSError, ValueError, TypeError):  # One damaged run must not stop another.
                if folder.is_live():
                    yield folder, decode(Claim, json.loads(path.read_bytes()))
                else:
                    release(folder)


def _note_overlap(folder: RunFolder, other: RunFolder) -> None:
    with suppress(OSError):  # Its home may be read-only to us.
        (folder.path / f"overlap-{other.run_id}").touch(0o600)

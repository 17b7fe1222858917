"""Which live run holds which conversation and workspace. A claim counts only while its run's lock is held."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from .. import files
from .codec import decode, encode
from .store import LOCK_PATIENCE, RunFolder, homes


@dataclass(frozen=True)
class Claim:
    conversation: str = ""
    workspace: str = ""  # empty for an isolated run
    edits: bool = False

    def shares_files_with(self, other: "Claim") -> bool:
        ours, theirs = Path(self.workspace), Path(other.workspace)
        nested = ours.is_relative_to(theirs) or theirs.is_relative_to(ours)
        return bool(self.workspace and other.workspace and nested)


class Busy(Exception):
    def __init__(self, holder: RunFolder, what: str) -> None:
        self.holder, self.what = holder, what


def stake(folder: RunFolder, claim: Claim) -> None:
    """Records the claim in place of this run's earlier one, or raises `Busy`."""
    with turn_to("claim", folder.home, LOCK_PATIENCE):
        others = [(other, theirs) for other, theirs in _live_claims() if other != folder]
        for other, theirs in others:
            if claim.conversation and claim.conversation == theirs.conversation:
                raise Busy(other, "conversation")
        neighbours = {other: theirs for other, theirs in others if claim.shares_files_with(theirs)}
        for other, theirs in neighbours.items():
            if claim.edits and theirs.edits:
                raise Busy(other, "workspace")
        for other in neighbours:
            _note_overlap(folder, other)
            _note_overlap(other, folder)
        files.write_private(_claim_file(folder), json.dumps(encode(claim)))


def release(folder: RunFolder) -> None:
    with suppress(OSError):
        _claim_file(folder).unlink()


def overlaps(folder: RunFolder) -> tuple[str, ...]:
    """The runs that shared this one's workspace at any time."""
    return tuple(sorted(mark.name.removeprefix("overlap-") for mark in folder.path.glob("overlap-*")))


@contextmanager
def turn_to(job: str, home: Path, patience: float) -> Iterator[None]:
    """One process at a time does `job`."""
    lock = files.make_folder(home / "live") / f"{job}.lock"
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

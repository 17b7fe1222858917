"""The layout of one run's files."""

import re
import tempfile
import zlib
from pathlib import Path

from .. import files
from ..frozen import Frozen

RUN_ID = re.compile(r"\d{8}-\d{6}-[0-9a-f]{8}")
LOCK_PATIENCE = 5.0


class Shelf(Frozen):
    """Where the changes that a comparison found are stored."""

    path: Path

    @property
    def patch(self) -> Path:
        return self.path / "patch"

    @property
    def turn(self) -> Path:
        return self.path / "turn"

    @property
    def late(self) -> Path:
        """What was touched after the run had ended."""
        return self.path / "late"


class RunFolder(Frozen):
    """The files of one run, named by its receipt's path."""

    receipt: Path

    @classmethod
    def within(cls, home: Path, run_id: str) -> "RunFolder":
        return cls(home / "runs" / run_id / "receipt.md")

    @property
    def path(self) -> Path:
        return self.receipt.parent

    @property
    def run_id(self) -> str:
        return self.path.name

    @property
    def home(self) -> Path:
        return self.path.parent.parent

    @property
    def is_stored(self) -> bool:
        """False for a receipt that was copied somewhere else, beside which we write nothing."""
        return bool(RUN_ID.fullmatch(self.run_id)) and self == self.within(self.home, self.run_id)

    @property
    def prompt(self) -> Path:
        return self.path / "prompt.md"

    @property
    def task(self) -> Path:
        """The task alone, for a run that must send it again."""
        return self.path / "task.md"

    def attachment(self, number: int) -> Path:
        return self.path / f"attachment-{number}.txt"

    def repair_prompt(self, number: int) -> Path:
        return self.path / f"repair-{number}.md"

    @property
    def checkpoint(self) -> Path:
        return self.path / "checkpoint.json"

    @property
    def job_mark(self) -> Path:
        return self.path / "job"

    @property
    def changes(self) -> Path:
        """The snapshot from before the launch, and the ledger of what has changed since."""
        return self.path / "changes"

    @property
    def original(self) -> Path:
        """The snapshot of the workspace that an isolated run has copied."""
        return self.path / "original"

    @property
    def control(self) -> Path:
        """The throw-away workspace of a control run."""
        return self.path / "control"

    def discard_snapshots(self) -> None:
        for snapshot in (self.changes, self.original, self.control):
            files.clear(snapshot)

    @property
    def shelf(self) -> Shelf:
        return Shelf(self.path)

    @property
    def late_shelf(self) -> Shelf:
        """For a comparison after the run's end, which must leave alone the files that the receipt vouches for."""
        return Shelf(self.path / "afterwards")

    @property
    def late_findings(self) -> Path:
        return self.late_shelf.path / "findings.json"

    @property
    def set_aside(self) -> Path:
        """What the first run of the check overwrote, for a run that ends before agy starts."""
        return self.path / "set-aside"

    @property
    def old_content(self) -> Path:
        """Of files that someone else may have renamed during the run, and agy overwritten."""
        return self.path / "set-aside-old"

    @property
    def journal(self) -> Path:
        """Only the first run of a job, or of an isolated copy, has one."""
        return self.path / "journal.md"

    @property
    def journal_lock(self) -> Path:
        """Held throughout an `apply`, an `undo` or a `discard`."""
        return self.path / "journal.lock"

    @property
    def abandoned_report(self) -> Path:
        return self.path / "abandoned.json"

    @property
    def bell(self) -> Path:
        return self.path / "cancel"

    @property
    def supervisor_lock(self) -> Path:
        return self.path / "supervisor.lock"

    @property
    def tree_lock(self) -> Path:
        return self.path / "tree.lock"

    @property
    def readers_lock(self) -> Path:
        return self.path / "readers.lock"

    @property
    def staging(self) -> Path:
        return Path(tempfile.gettempdir()).resolve() / f"agy-fsm-prompt-{self.run_id}"

    def beside_handoffs(self, conversation: str, name: str) -> Path:
        folder = self.home / "conversations" / _safe_name(conversation) if conversation else self.path
        return folder / f"{self.run_id}-{name}"

    def is_live(self) -> bool:
        # Readers take turns, or one would mistake another's test of the lock for the supervisor.
        try:
            with files.locked(self.readers_lock, LOCK_PATIENCE):
                return self.is_stored and files.is_held(self.supervisor_lock)
        except (FileNotFoundError, NotADirectoryError):
            return False


def _safe_name(conversation: str) -> str:
    if re.fullmatch(r"[0-9a-z][0-9a-z-]{4,63}", conversation):  # Five or more, so no Windows device name.
        return conversation
    return f"id-{zlib.crc32(conversation.encode(errors='replace')):08x}"

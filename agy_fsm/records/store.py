"""Where runs are kept, and how one is found again. The layout is in docs/receipts.md."""

import os
import re
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import platformdirs

from .. import files

RUN_ID = re.compile(r"\d{8}-\d{6}-[0-9a-f]{8}")
SUBFOLDERS = ("runs", "conversations", "copies", "live")
LOCK_PATIENCE = 5.0


class StoreError(Exception):
    """The store cannot be used, or does not hold the run that was asked for."""


@dataclass(frozen=True)
class RunFolder:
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
    def snapshot(self) -> Path:
        return self.path / "changes"

    @property
    def snapshot_of_original(self) -> Path:
        return self.path / "original"

    @property
    def applied_mark(self) -> Path:
        return self.path / "applied"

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


def create_run() -> tuple[RunFolder, str]:
    """A new run's folder, locked as live until this process ends; and why the usual home failed, if it did."""
    now = datetime.now(UTC)
    # The first digits after the second are its fraction, so that ids sort by time.
    run_id = f"{now:%Y%m%d-%H%M%S}-{now.microsecond * 256 // 10**6:02x}{os.urandom(3).hex()}"
    problem = ""
    for home in (usual_home(), fallback_home()):
        _refuse_foreign(home)
        folder = RunFolder.within(home, run_id)
        try:
            files.make_folder(folder.path)
            files.hold(folder.supervisor_lock)
            files.open_private(folder.readers_lock).close()
        except OSError as error:
            problem = problem or f"{home} cannot be written ({error.strerror})"
        else:
            return folder, problem
    raise StoreError(f"{problem}, nor can the temp directory; set AGY_FSM_HOME to a writable folder.")


def writable_home() -> Path:
    """Where a new run would go, found without creating anything."""
    for home in (usual_home(), fallback_home()):
        _refuse_foreign(home)
        nearest = next(filter(os.path.lexists, (home, *home.parents)))
        if nearest.is_dir() and os.access(nearest, os.W_OK):
            return home
    raise StoreError(f"Neither {usual_home()} nor the temp directory can be written.")


def usual_home() -> Path:
    named = os.environ.get("AGY_FSM_HOME") or platformdirs.user_state_dir("agy-fsm", appauthor=False)
    return Path(os.path.realpath(os.path.expanduser(named)))


def fallback_home() -> Path:
    temp = Path(tempfile.gettempdir()).resolve()
    if sys.platform == "win32":
        return temp / "agy-fsm"  # Windows' is per user already.
    return temp / f"agy-fsm-{os.getuid()}"


def homes() -> list[Path]:
    """Where readers look."""
    found = [usual_home()]
    with suppress(FileNotFoundError):  # A read-only sandbox has no temp directory at all.
        found.append(fallback_home())
    return [home for home in dict.fromkeys(found) if os.path.isdir(home) and not _is_foreign(home)]


def own_folders() -> list[Path]:
    return [home / name for home in homes() for name in SUBFOLDERS]


def all_runs(prefix: str = "") -> Iterator[RunFolder]:
    """Newest first."""
    stored = [
        (name, home)
        for home in homes()
        if os.path.isdir(home / "runs")
        for name in os.listdir(home / "runs")
        if name.startswith(prefix) and RUN_ID.fullmatch(name)
    ]
    return (RunFolder.within(home, name) for name, home in sorted(stored, reverse=True))


def find_run(reference: str) -> RunFolder:
    """By id, by a receipt's path, or by a unique prefix of an id."""
    if RUN_ID.fullmatch(reference):
        for home in homes():
            if (folder := RunFolder.within(home, reference)).path.is_dir():
                return folder
    if os.path.isfile(reference):
        return RunFolder(Path(reference).resolve())
    matches = list(all_runs(reference)) if reference else []
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise StoreError(f"{reference} matches {len(matches)} runs: {_sample(iter(matches))}.")
    newest = _sample(all_runs())
    known = f"the newest are {newest}" if newest else f"none is stored in {usual_home()}"
    raise StoreError(f"No run or receipt matches '{reference}'; {known}.")


def _sample(folders: Iterator[RunFolder]) -> str:
    return ", ".join(folder.run_id for _, folder in zip(range(5), folders, strict=False))


def _refuse_foreign(home: Path) -> None:
    if _is_foreign(home):
        raise StoreError(f"{home} belongs to another user; set AGY_FSM_HOME to a folder of your own.")


def _is_foreign(home: Path) -> bool:
    """A link counts: ours are resolved, so it was planted in the shared temp directory."""
    if sys.platform == "win32" or not os.path.lexists(home):
        return False
    return home.is_symlink() or home.stat().st_uid != os.geteuid()


def _safe_name(conversation: str) -> str:
    if re.fullmatch(r"[0-9a-z][0-9a-z-]{4,63}", conversation):  # Five or more, so no Windows device name.
        return conversation
    return f"id-{zlib.crc32(conversation.encode(errors='replace')):08x}"

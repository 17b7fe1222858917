"""What the runner calls: a snapshot before agy starts, and the job's findings after each turn and each check."""

import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ..agy.host import state_folder
from ..isolation import copies
from ..machine.findings import Findings
from ..machine.terms import Posture
from ..problem import Problem, invalid
from ..receipt.history import History
from ..receipt.reader import header_of, history_of
from ..store.folders import RunFolder
from ..workspace.comparing.inventory import ROOM, ROOM_TO_COMPARE
from ..workspace.comparing.snapshot import NoRoom, snapshot
from ..workspace.git import Uncomparable

ROOM_SETTING = "AGY_FSM_KEEP_MIB"


class Tracking:
    def __init__(self, folder: RunFolder, posture: Posture) -> None:
        self._folder, self._posture = folder, posture
        self._has_snapshot = self._is_up_to_date = False

    def begin(self, directory: Path, ours: Sequence[Path]) -> None:
        """Takes the snapshot, or raises `Uncomparable`. `ours` are our own files, which are never a change."""
        agys = Path(os.path.realpath(state_folder().parent))
        room = room_for_copies()
        try:
            if self._posture.isolate:  # Behind a view the original cannot change, but its secrets must be known.
                room = min(room, ROOM_TO_COMPARE)
                snapshot(Path(self._posture.workspace), self._folder.original, [*ours, agys], room)
            snapshot(directory, self._folder.changes, [*ours, agys], room)
        except NoRoom as error:
            reason = f"{self._folder.home} has no room for a snapshot, without which nothing could be undone."
            raise invalid(reason, "Free some space there, as `prune` does, or set AGY_FSM_HOME.") from error
        if self._posture.isolate:
            self._note_lent_folders(directory)
        if header_of(self._folder).continues:
            from .resumption import take_over

            try:
                take_over(self._folder, directory)
            except OSError as error:
                raise Uncomparable(f"the job's earlier changes could not be read: {error}") from error
        self._has_snapshot = True

    def after_turn(self, history: History) -> Findings:
        return self._inspect(history, after_check=False)

    def after_check(self, history: History) -> Findings:
        return self._inspect(history, after_check=True)

    def close(self) -> None:
        """Drops the snapshots when the run is over, unless a later command must still compare with them."""
        with suppress(Problem):
            if self._is_up_to_date or not self._has_snapshot or not history_of(self._folder).run.turns:
                self._folder.discard_snapshots()
            if self._folder.set_aside.exists() and history_of(self._folder).run.turns:  # The patch has it all.
                shutil.rmtree(self._folder.set_aside, ignore_errors=True)

    def _note_lent_folders(self, directory: Path) -> None:
        from .lent_folders import LentFolders

        copy, workspace = copies.copy_holding(directory, self._folder.home), Path(self._posture.workspace)
        if copy and copies.layers_of(copy).is_dir():
            root = (workspace, *workspace.parents)[copies.prefix_of(directory, self._folder.home).count("/")]
            try:
                LentFolders(self._folder.changes).note(copies.layers_of(copy), root)
            except OSError as error:
                raise Uncomparable(f"the ignored folders that the copy is lent could not be read: {error}") from error

    def _inspect(self, history: History, after_check: bool) -> Findings:
        from .inspection import Inspection

        self._is_up_to_date = False
        inspection = Inspection(self._folder, history)
        findings = inspection.findings(after_check)
        self._is_up_to_date = inspection.compared
        return findings


def room_for_copies() -> int:
    """For the copies of ignored files, in bytes."""
    if not (setting := os.environ.get(ROOM_SETTING, "").strip()):
        return ROOM
    if not setting.isdecimal():
        raise invalid(f"{ROOM_SETTING} must be a whole number of MiB, not {setting!r}.", "Correct it, or unset it.")
    return int(setting) * 1024**2

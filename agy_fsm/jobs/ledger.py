"""One run's account of who changed what. It gains an entry after each turn of agy's, and after each check.

It is kept in the snapshot's folder and not in memory, so that a reader can close the account of an abandoned run.
"""

import os
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ..files import make_folder
from ..workspace.changes import UNSURE, Changes
from ..workspace.comparing import git_changes
from ..workspace.comparing.comparison import changes_since
from ..workspace.versions import Vault
from . import announcements
from .authorship import Suspects, attribute
from .composition import as_spelt_now, authors, between, brought_up_to_date, files_of, followed_by, kept_names
from .ignored_changes import still_standing
from .lent_folders import LentFolders


class Account(NamedTuple):
    """The bytes of all these are in the snapshot's vault."""

    job: Changes
    turn: Changes  # this run's part of the job
    late: Changes
    by_others: list[Changes]  # of each entry
    unseen_writes: list[Path]  # by agy's tools, to files that the comparison does not look at
    taken_back: list[str]  # files with a change that may have been the user's, which a later turn has reverted


class Ledger:
    def __init__(self, snapshot: Path, directory: Path) -> None:
        self._snapshot, self._directory = snapshot, directory
        self._folder, self._lent = snapshot / "ledger", LentFolders(snapshot)

    def bring_forward(self, earlier: Changes, source: Path) -> None:
        """Opens the account with the job's earlier runs, whose bytes are in `source`. Call it before agy starts."""
        vault, root = Vault(self._snapshot), earlier.root(self._directory)
        vault.fetch(kept_names(earlier), [Vault(source)])
        standing = brought_up_to_date(as_spelt_now(earlier, root), root, vault)
        standing = replace(standing, git=git_changes.still_changed(root, standing.git))
        left = {file.path for file in still_standing(standing.unkept, root)} | self._lent.written_earlier()
        standing = replace(standing, unkept=[file for file in standing.unkept if file.path in left])
        standing.save(make_folder(self._folder / "earlier"))

    def has_entry_for(self, turn_number: int) -> bool:
        return any(self._folder.glob(f"entry-*-turn-{turn_number}"))

    def enter(
        self,
        turn_number: int,
        suspects: Suspects,
        written: Sequence[Path],
        ended_at: float | None,
    ) -> Account:
        """Compares, and books what has changed since the last entry. One that fails books nothing.

        The last two arguments are those of `changes_since`.
        """
        vault, entries = Vault(self._snapshot), sorted(self._folder.glob("entry-*"))
        seen, turn = (_read(entries[-1] / name) if entries else Changes() for name in ("seen", "turn"))
        read_notes = {name for entry in entries for name in os.listdir(entry / "notes")}
        finished = [note.name for note in announcements.notes_in(self._snapshot) if announcements.is_finished(note)]
        now = self._lent.added_to(changes_since(self._snapshot, written, ended_at))
        notes = [note for note in announcements.notes_in(self._snapshot) if note.name not in read_notes]

        root = now.root(self._directory)
        news, ours = announcements.take_out(between(seen, now), root, notes, vault)
        shares = attribute(news, root, suspects)
        turn = followed_by(turn, shares.job, vault)
        turn = replace(turn, folders_before=now.folders_before, folders_after=now.folders_after)
        earlier = Changes.load(self._folder / "earlier")
        job = followed_by(earlier, turn, vault) if earlier else turn
        others = replace(shares.others, files=[*shares.others.files, *ours])

        entry = self._folder / f"entry-{len(entries):04}-turn-{turn_number}"
        _write_entry(entry, {"seen": now, "turn": turn, "others": others}, finished)
        by_others = [_read(each / "others") for each in (*entries, entry)]
        before = [earlier or Changes(), *(_read(each / "turn") for each in entries)]
        doubted = {file.path for changes in before for file in changes.files if UNSURE in authors(file)}
        taken_back = sorted(doubted - files_of(job).keys())
        return Account(job, turn, shares.late, by_others, [root / path for path in now.unseen_writes], taken_back)


def _read(folder: Path) -> Changes:
    changes = Changes.load(folder)
    if changes is None:
        raise FileNotFoundError(f"{folder} is empty")
    return changes


def _write_entry(entry: Path, parts: dict[str, Changes], finished_notes: list[str]) -> None:
    draft = entry.with_name("draft")
    shutil.rmtree(draft, ignore_errors=True)
    for name, changes in parts.items():
        changes.save(make_folder(draft / name))
    make_folder(draft / "notes")
    for name in finished_notes:
        (draft / "notes" / name).touch(0o600)
    draft.rename(entry)

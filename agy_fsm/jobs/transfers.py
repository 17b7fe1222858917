"""The loop of the job's machine, and what `apply` and `undo` share: storing a plan, and writing it.

As for a run: step the machine, append the transition, and only then carry out the effect.
"""

import shutil
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from ..machine.job.events import JobEvent, Obstructed, Planned, Transfer, Write
from ..machine.job.places import SETTLED
from ..machine.job.rules import JobEffect
from ..masking import mask
from ..receipt.journal import WITHHELD
from ..text import bounded, shortened
from ..workspace.changes import Changes, FileChange
from ..workspace.secret_notes import is_secret, take_note
from ..workspace.versions import Vault, Version
from ..workspace.writing import transfer
from ..workspace.writing.replace import explained
from . import announcements
from .job import Job
from .set_aside import copy_aside
from .stored import StoredChanges, digest_of

Effects = Mapping[JobEffect, Callable[[], JobEvent]]
MOST_RECORDED = 40  # names in one list of an event, apart from the files that are written


def carry_out(job: Job, command: JobEvent, effects: Effects, user: str, host: str) -> None:
    """Takes the job from one place of rest to the next. Raises `transfer.Refused`, once that is on the record."""
    event, obstacle, has_written = command, None, False
    while True:
        # A line that cannot be appended ends it here, and the next reader finds the command dead.
        with explained(str(job.journal.folder.run.journal), transfer.Unfinished if has_written else transfer.Refused):
            effect = job.journal.append(event, user, host).rule.effect
        if effect is None:
            break
        has_written |= effect is JobEffect.WRITE
        try:
            with explained(".", transfer.Unfinished if effect is JobEffect.CHECK else transfer.Refused):
                event = effects[effect]()
        except transfer.Refused as refusal:
            if effect is JobEffect.REMOVE:
                raise
            obstacle = refusal
            event = Obstructed(job.id, shortened(mask(str(refusal)), 2000), isinstance(refusal, transfer.Unfinished))
    if obstacle:
        raise obstacle


def for_the_record(names: Sequence[str]) -> tuple[str, ...]:
    return tuple(shortened(mask(name), 300) for name in bounded(names, MOST_RECORDED))


class Writer:
    """One set of files that is to be written. Its methods raise `transfer.Refused`."""

    def __init__(self, job: Job, purpose: str, earlier: Transfer | None = None) -> None:
        self._job, folder = job, job.journal.folder
        self._name = folder.name_for(len(job.journal.entries), purpose)
        self.record = folder.place_of(self._name)
        self._earlier = job.record(earlier.record).with_its_bytes().folder if earlier and earlier.record else None

    def work_out(self, files: Sequence[FileChange], source: StoredChanges, **how: Any) -> transfer.Plan:
        """The options are those of `transfer.plan`."""
        shutil.rmtree(self.record, ignore_errors=True)
        self.plan = transfer.plan(
            files, Vault(source.folder), self._job.root, self.record, earlier=self._earlier, **how
        )
        return self.plan

    def planned(
        self, private: Collection[str] = (), set_aside: Collection[str] = (), passed_over: Collection[str] = ()
    ) -> Planned:
        """Stores the plan, and copies of what it replaces in the `set_aside` files."""
        self.plan.save()
        take_note(self.record, changes := Changes.load(self.record) or Changes())
        files, vault = changes.files, Vault(self.record)
        kept = [file for file in files if file.path in set_aside and file.before]
        for file in kept:
            keep_aside(self._job, file.path, file.before, self.record)
        hidden = {*private, *(file.path for file in files if file.withheld or is_secret(file, vault))}
        writes = (self._described(file, file.path in hidden) for file in files)
        paths = tuple(file.path for file in kept)
        return Planned(self._job.id, self._name, digest_of(self.record), tuple(writes), tuple(passed_over), paths)

    def write(self, is_stopped: Callable[[], object] = bool) -> None:
        self.plan.outwait_caches()
        with announcements.announced(self.record, self._job.root):
            self.plan.write(is_stopped)

    def _described(self, file: FileChange, is_private: bool) -> Write:
        before, after = ((WITHHELD if is_private else side.kept) if side else "" for side in (file.before, file.after))
        return Write(file.path, before, after, self.plan.conflicts.get(file.path, ""))


def set_aside_folder(job: Job) -> Path:
    """For what may be the user's. A command shares it with the stopped ones that it finishes. `discard` leaves it."""
    entries = job.journal.entries
    began = max((number for number, entry in enumerate(entries, 1) if entry.source in SETTLED), default=0)
    return job.journal.folder.run.path / f"set-aside-{began:04}"


def keep_aside(job: Job, path: str, version: Version | None, source: Path) -> Path:
    return copy_aside(set_aside_folder(job), path, version, source)

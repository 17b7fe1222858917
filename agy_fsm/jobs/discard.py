"""The effect of `discard`: removing a job's copy and the files kept for it. Its record stays."""

from collections.abc import Iterator
from pathlib import Path

from ..machine.job.events import Done, Planned
from ..machine.job.rules import JobEffect
from ..receipt.reader import header_of
from ..store.removal import remove
from ..workspace.versions import Vault
from .job import Job
from .transfers import Effects


class Removal:
    """One `discard`. Receipts, handoffs, patches and what was set aside are left."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self.copy_removed = False

    @property
    def effects(self) -> Effects:
        return {JobEffect.REMOVE: self._remove}

    def _remove(self) -> Done:
        job, memory = self._job, self._job.memory
        if (copy := job.lineage.copy) and not memory.waiting:  # An earlier job in the copy may still be wanted.
            for path in copy.glob("*"):
                if not path.name.startswith("run-"):  # Those tell which runs share the journal.
                    remove(path)
            self.copy_removed = True
        if not memory.to_undo(job.id) & memory.landed:  # Otherwise `undo` needs them.
            for path in [*self._kept_files()]:
                remove(path)
        return Done(job.id)

    def _kept_files(self) -> Iterator[Path]:
        job = self._job
        records = [
            e.event.record for e in job.journal.entries if isinstance(e.event, Planned) and e.event.job == job.id
        ]
        yield from (job.journal.folder.place_of(name) / "vault" for name in records)
        yield from job.journal.folder.run.path.glob("scratch-*")
        if not job.memory.landed | job.memory.waiting:
            yield from job.journal.folder.run.path.glob("operations/*/vault")
        for folder in (run.folder for run in job.runs):
            yield from (folder.original, *folder.path.glob("layers*"))
            # The first release kept its patch beside the snapshot.
            yield Vault(folder.changes).scratch if header_of(folder).format == 1 else folder.changes
            vaults = (
                *folder.path.glob("*/vault"),
                *folder.path.glob("afterwards/*/vault"),
                *folder.path.glob("landings/*/vault"),
            )
            yield from (vault for vault in vaults if not vault.parent.name.startswith("set-aside"))

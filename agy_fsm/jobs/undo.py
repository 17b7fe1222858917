"""The effects of `undo`: taking a job's changes out of the workspace."""

from collections.abc import Callable
from itertools import takewhile

from ..machine.job.events import Done, Planned, Undo
from ..machine.job.memory import pieces_in
from ..machine.job.places import SETTLED, JobPlace
from ..machine.job.rules import JobEffect
from ..workspace.changes import Changes, FileChange
from ..workspace.natures import Nature
from ..workspace.versions import Vault
from ..workspace.writing import transfer
from .authorship import is_proven
from .composition import edits_since, files_of
from .description import shown
from .job import Job, paths_in
from .leftovers import Leftovers, is_as_left
from .stored import StoredChanges, added_up
from .transfers import Effects, Writer, for_the_record

_BUILT = (Nature.OUTPUT, Nature.CACHE)


class Reversal:
    """One `undo`. Its lists are for the reply, and their paths are shown from the workspace."""

    def __init__(self, job: Job, command: Undo, is_stopped: Callable[[], object]) -> None:
        self._job, self._command, self._is_stopped = job, command, is_stopped
        self._changes = job.changes().changes
        self._passed_over: dict[FileChange, str] = {}
        self._rewrites_reversed: set[str] = set()
        self._giving_way: set[str] = set()
        self.written: list[str] = []
        self.set_aside: list[str] = []  # those of the kept files that are likely to hold something of the user's
        self.unproven: list[str] = []  # reversed without proof that agy alone had changed them
        self.can_be_reapplied = False  # some of the written files are in the patch
        self.still_changed: list[str] = []  # a few words on each
        self.unkept: list[str] = []  # the same for the ignored files, folder by folder
        self.unkept_is_only_built = True
        self.git_commands: list[str] = []  # that would put git's state back, to be run at the job's root

    @property
    def effects(self) -> Effects:
        return {JobEffect.PLAN: self._plan, JobEffect.WRITE: self._write}

    def _plan(self) -> Planned:
        self._writer = Writer(self._job, "undo", self._job.memory.half_undone)
        plan, changes = self._clear_the_way(), self._source.changes
        self.written = [shown(path, self._changes) for path in plan.paths]
        self.can_be_reapplied = not {file.path for file in changes.files}.isdisjoint(plan.paths)
        # `apply` brings back neither of these, and they may be the user's.
        private = {file.path for file in changes.private}
        left = [file.path for file in self._passed_over]
        made_here = () if self._job.is_isolated else files_of(self._changes).values()
        doubted = {file.path for file in made_here if not is_proven(file)}
        self.unproven = [shown(path, self._changes) for path in plan.paths if path in doubted]
        likely = private | doubted | self._rewrites_reversed | self._giving_way
        # A file tool's step shows that agy wrote a file, but not that the user did not save it too.
        planned = self._writer.planned(private, likely | {file.path for file in made_here}, left)
        self.set_aside = [shown(path, self._changes) for path in planned.set_aside if path in likely]
        return planned

    def _write(self) -> Done:
        self._writer.write(self._is_stopped)
        left = Leftovers(self._job, self._source.changes, self._command)
        self.still_changed = [left.not_restored(file, why, self._source) for file, why in self._passed_over.items()]
        try:
            left.look(self._rewrites_reversed)
        except OSError as error:  # The files are written, so this is no refusal.
            left.named.append(f"more may be: the workspace could not be looked over ({error.strerror})")
        self.still_changed, self.git_commands = [*dict.fromkeys([*self.still_changed, *left.named])], left.git_commands
        self.unkept = [*left.lines_of_unkept(), *left.lines_of_bystanders()]
        self.unkept_is_only_built = all(file.nature in _BUILT and file.after for file in left.unkept)
        return Done(self._job.id, for_the_record([*self.still_changed, *self.unkept]))

    def _clear_the_way(self) -> transfer.Plan:
        """Plans, and goes round the obstacles that the user could never clear."""
        try:
            return self._work_out()
        except transfer.Refused as refusal:
            obstacles = refusal.obstacles
        # What was written during `apply --verify` stays where it can. A formatter's work on the job's lines cannot.
        self._rewrites_reversed = obstacles.keys() & self._rewritten()
        self._giving_way = {path for path in self._being_checked() if obstacles.get(path) == transfer.IN_THE_WAY}
        if self._rewrites_reversed or self._giving_way:
            try:
                return self._work_out()
            except transfer.Refused as refusal:
                obstacles = refusal.obstacles
        # No patch shows a private file; and one that we could not store is the user's, once they have seen to it.
        changes = self._source.changes
        lost = [file for file in changes.files if file.lost]
        seen_to = [file for file in lost if not is_as_left(file, self._job.root)]
        for file in (*(lost if self._command.partial else seen_to), *changes.private):
            if file.path in obstacles:
                doubt = f"changed since the run; being {file.lost}, it may or may not be as it was before"
                self._passed_over[file] = doubt if file.before and file in seen_to else obstacles[file.path]
        return self._work_out()

    def _work_out(self) -> transfer.Plan:
        self._source: StoredChanges = self._job.as_landed(self._job.memory.chosen, self._rewrites_reversed)
        if not self._command.paths and (escaped := self._job.escaped()):
            self._source = added_up([*escaped, self._source], self._job.scratch)
        if self._giving_way:
            self._source = added_up([self._source, self._edits_since(self._source)], self._job.scratch)
        files = [file for file in files_of(self._source.changes).values() if file not in self._passed_over]
        folders = self._source.changes.folders_before
        return self._writer.work_out(files, self._source, forwards=False, keep_folders=folders, git_files=True)

    def _being_checked(self) -> set[str]:
        """The files of an `apply` that was stopped during its check or its rollback, which would have put them back."""
        entries = takewhile(lambda entry: entry.source not in SETTLED, reversed(self._job.journal.entries))
        has_checked = any(entry.target is JobPlace.CHECKING for entry in entries)
        return paths_in(pieces_in(self._job.memory.half_applied)) if has_checked else set()

    def _edits_since(self, landed: StoredChanges) -> StoredChanges:
        scratch, files = self._job.scratch(), landed.only(self._giving_way).changes.files
        edits = edits_since(files, self._job.root, Vault(scratch))
        return StoredChanges.of(Changes(edits), self._job.scratch(), [landed.folder, scratch])

    def _rewritten(self) -> set[str]:
        landings = (landing for landing in self._job.memory.landings if landing.rewrites)
        return {path for landing in landings for path in files_of(self._job.record(landing.rewrites).changes)}

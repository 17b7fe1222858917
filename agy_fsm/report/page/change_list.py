"""One list of all that a job changed, with who changed it and whether it is in the workspace now.

Every count on the page is a count of these entries, and no other part of the page says whose a change was.
"""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from ...frozen import Frozen
from ...jobs import ignored_changes
from ...jobs.composition import authors
from ...jobs.description import SAMPLE, summed_up, why_not_in_patch
from ...text import counted
from ...workspace.changes import AGY, AUTHOR_NAMES, Changes, FileChange, GitChange
from .chapter import Chapter
from .diff import FileDiff
from .fate import IN_THE_COPY, OUT_OF_REACH, UNKNOWN, Fate, Fates, Presence
from .job_view import JobView

_DIFFSTAT_ROW = re.compile(r"(added|modified|deleted) +(.*) \| (.*)")
_COMMIT = re.compile(r"\b([0-9a-f]{12})[0-9a-f]{28,52}\b")
_IGNORED = "Files that git ignores"


class Item(Frozen):
    what: str
    kind: str
    by: str  # empty if that is not recorded
    fate: Fate
    note: str = ""
    diff: FileDiff | None = None
    anchor: str = ""  # of the diff


class Group(NamedTuple):
    title: str
    noun: str  # for one entry
    entries: list[Item]
    is_sample: bool = False  # There may be more than the receipt names.

    @property
    def size(self) -> str:
        return ("at least " if self.is_sample else "") + counted(len(self.entries), self.noun)


class ChangeList:
    def __init__(self, runs: Sequence[Chapter], job: JobView | None) -> None:
        self.patches = _standing_patches(runs)
        self._runs, self._job, self._stored = runs, job, job.changes if job else None
        self._fates = self._fates_of(self.patches[-1]) if self.patches else Fates(None, (), is_last=True)
        self._isolated = any(run.header.posture.isolate for run in runs)
        self._unkept_fate = IN_THE_COPY if self._isolated else OUT_OF_REACH
        self.is_known = all(run.opinion.audit.finished and run.findings.changed is not None for run in self.patches)

        latest = self._from_store(self._stored) if self._stored else self._from_receipts()
        self.groups = [group for group in (*latest, *self._earlier(), self._beyond()) if group.entries]
        self.entries = [entry for group in self.groups for entry in group.entries]
        self.uncounted = self._uncounted()

    @property
    def diffs(self) -> list[FileDiff]:
        return [file for run in self.patches for file in run.diff.files]

    @property
    def summary(self) -> str:
        return ", ".join(group.size for group in self.groups)

    def _from_store(self, changes: Changes) -> Iterator[Group]:
        git = [self._git_change(change) for change in changes.git]
        yield Group("Git's own state", "git change", git)
        ignored = [self._ignored_file(file) for file in _worth_an_entry(changes)]
        ignored.sort(key=lambda entry: (entry.kind != "deleted", entry.kind == "added"))
        yield Group(_IGNORED, "ignored path", [*ignored, *self._packages(ignored_changes.packages(changes))])
        files = [self._stored_file(file, self._fates.of_file(file.path, file.kind)) for file in changes.files]
        yield Group("Files", "file", self._with_diffs(files, self.patches[-1:]))

    def _stored_file(self, file: FileChange, fate: Fate) -> Item:
        why = why_not_in_patch(file)
        note = f"{'cannot be restored' if file.lost else 'not in the patch'}, being {why}" if why else ""
        return Item(file.path, file.kind, _authors_of(file), fate, note)

    def _ignored_file(self, file: FileChange) -> Item:
        notes = ["no copy was kept"] if file.before and not file.is_restorable else []
        notes += [f"and {file.more:,} more in {file.within}/"] if file.more else []
        unkept = OUT_OF_REACH if self._is_behind_a_link(file.path) else self._unkept_fate
        fate = self._private_fate(file.path, file.kind) if file.is_restorable else unkept
        return Item(file.path, file.kind, _authors_of(file), fate, "; ".join(notes))

    def _packages(self, files: Iterable[FileChange]) -> Iterator[Item]:
        """One entry for each folder of installed packages."""
        folders: dict[str, list[FileChange]] = {}
        for file in files:
            folders.setdefault(f"{file.within}/" if file.within else file.path, []).append(file)
        for folder, inside in folders.items():
            note = f"installed packages: {counted(sum(1 + file.more for file in inside), 'file')}"
            yield Item(folder, "changed", _authors_of(*inside), self._unkept_fate, note)

    def _git_change(self, change: GitChange) -> Item:
        kind = "added" if not change.before else "deleted" if not change.after else "changed"
        sides = _COMMIT.sub(r"\1", " → ".join(filter(None, (change.before, change.after))))
        fate = IN_THE_COPY if self._isolated else self._fates.of_git(change.what)
        return Item(change.what, kind, _authors_of(change), fate, "; ".join(filter(None, (sides, change.note))))

    def _private_fate(self, path: str, kind: str) -> Fate:
        is_real = not self._isolated or self._is_behind_a_link(path)
        return self._fates.of_file(path, kind) if is_real else IN_THE_COPY

    def _is_behind_a_link(self, path: str) -> bool:
        return os.path.isabs(path) and any(run.findings.original_writes for run in self.patches)

    def _from_receipts(self) -> Iterator[Group]:
        """For a job whose stored changes are gone, or on another machine."""
        fate = IN_THE_COPY if self._isolated else UNKNOWN
        git = [Item(text, "changed", "", fate) for text in _named(self.patches, "git_changed")]
        yield Group("Git's own state", "git change", git, len(git) >= SAMPLE)
        kinds_and_paths = (text.partition(" ")[::2] for text in _named(self.patches, "ignored_changed"))
        ignored = [Item(path, kind, "", self._private_fate(path, kind)) for kind, path in kinds_and_paths]
        packages = _named(self.patches, "packages_changed")
        ignored += [Item(path, "changed", "", self._unkept_fate, "installed packages") for path in packages]
        yield Group(_IGNORED, "ignored path", ignored, len(ignored) >= SAMPLE)
        yield from (self._from_patch(run, "Files", "file") for run in self.patches[-1:])

    def _earlier(self) -> Iterator[Group]:
        """A later patch leaves out the runs that had been applied by then."""
        for run in self.patches[:-1]:
            yield self._from_patch(run, f"Files that had changed by the end of run {run.number}", "earlier change")

    def _from_patch(self, run: Chapter, title: str, noun: str) -> Group:
        named = list(self._files_of(run))
        return Group(title, noun, self._with_diffs(named, [run]), len(named) < (run.findings.changed or 0))

    def _fates_of(self, run: Chapter) -> Fates:
        return Fates(self._job, (run.header.run_id, *run.findings.runs), is_last=run is self.patches[-1])

    def _files_of(self, run: Chapter) -> Iterator[Item]:
        """Those of the patch, and those that only the receipt names. Its paths start at the workspace, not the root."""
        kinds = {file.renamed_from: "deleted" for file in run.diff.files if file.renamed_from}
        kinds |= {file.path: file.kind for file in run.diff.files}
        details, fates = {}, self._fates_of(run)
        for row in filter(None, map(_DIFFSTAT_ROW.fullmatch, run.findings.diffstat)):
            path = min((path for path in kinds if f"/{path}".endswith(f"/{row[2]}")), key=len, default=row[2])
            kinds.setdefault(path, row[1])
            details[path] = row[3]
        for path, kind in sorted(kinds.items()):
            by = "" if run.is_format_1 or path not in details else _authors_in(details[path])
            note = details[path] if details.get(path, "").startswith("not in the patch") else ""
            yield Item(path, kind, by, fates.of_file(path, kind), note)

    @staticmethod
    def _with_diffs(files: Iterable[Item], runs: Sequence[Chapter]) -> list[Item]:
        """Gives each file its diff, and makes one entry of the two names of a renamed one."""
        by_path = {file.what: file for file in files}
        for run in runs:
            for number, diff in enumerate(run.diff.files, 1):
                if file := by_path.get(diff.path):
                    note = "; ".join(filter(None, (*diff.notes, file.note)))
                    file = replace(file, diff=diff, anchor=f"diff-{run.number}-{number}", note=note)
                    old = by_path.pop(diff.renamed_from, None)
                    by_path[diff.path] = _renamed(old, file) if old else file
        return list(by_path.values())

    def _beyond(self) -> Group:
        """What the steps show to be written where no comparison looks."""
        places = {
            "original_writes": "in the original workspace",
            "outside_writes": "outside the workspace",
            "ignored_writes": "git ignores it",
            "stray_writes": "",
        }
        listed = {file.path for file in ignored_changes.all_in(self._stored)} if self._stored else set()
        writes: dict[str, Item] = {}
        for field, note in places.items():
            for path in _named(self.patches, field):
                if listed.isdisjoint((path, path.rpartition("/workspace/")[2])):  # A copy's are named from the store.
                    writes.setdefault(path, Item(path, "written", AUTHOR_NAMES[AGY], OUT_OF_REACH, note))
        return Group("Written beyond the patch, where undo does not reach", "other write", list(writes.values()))

    def _uncounted(self) -> dict[str, list[str]]:
        titles = {
            "changed_by_others": "Changed by someone else",
            "ignored_by_others": "Ignored files that someone else changed",
            "changed_late": "Changed after the run had ended",
            "discarded_writes": "Written, and thrown away with the view",
            "not_looked_at": "Folders that were not looked through",
        }
        lists = {title: _named(self._runs, field) for field, title in titles.items()}
        if changes := self._stored:
            entered = {file.path for file in (*_worth_an_entry(changes), *ignored_changes.packages(changes))}
            built = (file for file in ignored_changes.all_in(changes) if file.path not in entered)
            lists["Build output and caches"] = summed_up(built, changes)
        return {title: names for title, names in lists.items() if names}


def _worth_an_entry(changes: Changes) -> list[FileChange]:
    """Of the ignored files, all but installed packages and what any build writes."""
    return [*ignored_changes.losses(changes), *ignored_changes.new_data(changes)]


def _standing_patches(runs: Sequence[Chapter]) -> list[Chapter]:
    """The runs whose patches make up the job's changes. A run's patch usually holds those of all before it."""
    launched = [run for run in runs if run.launched]
    superseded = {
        run_id
        for run in launched
        if run.findings.changed is not None
        for run_id in run.findings.runs
        if run_id != run.header.run_id
    }
    return [run for run in launched if run.header.run_id not in superseded]


def _named(runs: Sequence[Chapter], field: str) -> list[str]:
    """One of the findings' lists, over several runs."""
    return list(dict.fromkeys(name for run in runs for name in getattr(run.findings, field)))


def _renamed(old: Item, new: Item) -> Item:
    fate = new.fate
    if old.fate.presence is not new.fate.presence:
        fate = Fate(f"the new name: {new.fate.text}; the old: {old.fate.text}", Presence.MIXED, surprises=True)
    by = " and ".join(dict.fromkeys(filter(None, (new.by, old.by))))
    return replace(new, kind="renamed", by=by, fate=fate, note="; ".join(filter(None, (f"from {old.what}", new.note))))


def _authors_of(*changes: FileChange | GitChange) -> str:
    everyone = sorted({author for change in changes for author in authors(change)})
    return " and ".join(AUTHOR_NAMES.get(author, author) for author in everyone)


def _authors_in(details: str) -> str:
    """From a row of a receipt's diffstat, which names every author but agy."""
    others = [words for words in AUTHOR_NAMES.values() if f"by {words}" in details]
    if not others:
        return AUTHOR_NAMES[AGY]
    return ("partly " if "partly by" in details else "") + " and ".join(others)

"""What is found out around the check after a turn: what it reads, what agy changed of it, and its control run."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from ..checks import outputs, python
from ..checks.alterations import Alteration, Alterations
from ..checks.reads import Watch
from ..isolation.copy.redirection import Redirection
from ..isolation.site import Site
from ..isolation.stages import Isolation
from ..jobs.authorship import may_be_agys
from ..jobs.description import sample_of, shown
from ..jobs.ended_run import EndedRun
from ..jobs.stored import StoredChanges, added_up
from ..machine.events import Controlled, Passed
from ..machine.facts import Capability
from ..machine.findings import Findings
from ..masking import mask
from ..receipt.history import History
from ..store import jobs
from ..store.folders import RunFolder
from ..store.runs import stored_run
from ..text import sample
from ..workspace.changes import Changes, FileChange
from ..workspace.git import Uncomparable
from ..workspace.natures import Nature
from ..workspace.versions import LARGEST_KEPT, Content, Vault, read, status_of

if TYPE_CHECKING:
    from ..isolation.control import ControlSite

MOST_WATCHED = 5000  # files; of more, nothing is claimed


class Checking:
    def __init__(self, folder: RunFolder, history: History, isolation: Isolation) -> None:
        self._folder, self._history, self._isolation = folder, history, isolation
        self._posture = history.run.terms.posture
        self._changes = Changes()
        self._edits: list[Alteration] = []
        self._by_check: list[Alteration] = []
        self._without_copy: set[str] = set()
        self._watched: list[Path] = []
        self._watch = Watch(())
        self._alterations: Alterations | None = None
        self._control: ControlSite | None = None

    def after_turn(self, findings: Findings) -> Findings:
        """Chooses the files to watch. Behind a view that discards, the disk is not told of a read."""
        self._watched = []
        if findings.changed and Capability.DISCARD not in self._history.can:
            self._load(findings, jobs.runs_of(self._folder))
            # A large file is compared by its times, which a watch would touch.
            changed = [file for file in self._agys_files() if file.after]
            if not any(file.lost for file in changed):
                self._watched = [self._root / file.path for file in changed]
            if self._watched and self._may_have_been_built():
                self._watched += outputs.built_from(list(self._watched), self._written())
        return findings

    def watch(self) -> None:
        self._watch = Watch(self._watched if len(self._watched) <= MOST_WATCHED else ())

    def read_changes(self) -> bool | None:
        return self._watch.any_was_read()

    def after_check(self, findings: Findings) -> Findings:
        if findings.changed is None or not (findings.changes_sha256 and self._history.run.verified):
            return findings
        self._load(findings, runs := self._runs_in(findings))
        directory = self._isolation.site.directory
        to_the_files = Redirection({str(self._above(Path(self._posture.workspace))): self._root})
        command, env = to_the_files.command(self._posture.verify), to_the_files.environment(os.environ)
        ignored = (*self._changes.ignored, *self._changes.unkept)
        untracked = {file.path for file in ignored if file.after and may_be_agys(file)}
        setting = command, self._root, directory, env, self._first_failure(runs), untracked
        self._alterations = by_agy = Alterations(self._edits, *setting)
        changed = [shown(path, self._changes) for path in by_agy.left_out]
        # An altered check may have rewritten the tests itself, also in an earlier turn whose alteration is gone.
        if self._by_check and (changed or self._history.run.repairs or len(runs) > 1):
            self._alterations = Alterations([*self._edits, *self._by_check], *setting)
            before_agy = {path for history in self._histories(runs) for path in history.check_wrote}
            by_either = (shown(path, self._changes) for path in self._alterations.left_out)
            changed = changed or [path for path in by_either if path not in before_agy]
        return replace(
            findings,
            check_changes=sample_of(changed),
            uninstalled=sample_of(shown(path, self._changes) for path in self._uninstalled()),
        )

    def set_aside(self) -> Passed | Controlled:
        from ..isolation.control import Unmade

        assert self._alterations
        left_out = self._alterations.left_out
        if lost := sorted(path for path in self._without_copy if left_out.get(path)):
            return Controlled(None, why_unmade=mask(f"there is no copy of {sample(lost)} as it was"))
        try:
            self._control = self._isolation.set_aside(self._root, left_out, self._alterations.named_files)
            self._control.outdate_builds(self._began_at, {*left_out, *(edit.path for edit in self._edits)})
        except (Unmade, Uncomparable, OSError) as why:
            self._isolation.drop_control()
            return Controlled(None, why_unmade=mask(str(why)))
        return Passed()

    @property
    def control_site(self) -> Site:
        assert self._control
        return self._control.site

    @property
    def control_borrowed(self) -> bool:
        return bool(self._control and self._control.borrows)

    def controlled(self, code: int | None, tail: str) -> Controlled:
        assert self._control
        unfair = mask(self._control.why_unfair()) if code == 0 else ""
        if code and (lacking := self._control.too_large):
            tail += mask(f"\nagy-fsm: too large for the scratch copy of this run: {sample(lacking)}")
        self._isolation.drop_control()
        return Controlled(None if unfair else code, tail, unfair)

    @property
    def _root(self) -> Path:
        return self._above(self._isolation.site.directory)

    def _above(self, workspace: Path) -> Path:
        return self._changes.root(workspace)

    def _first_failure(self, runs: list[RunFolder]) -> str | None:
        if self._history.run.check.passed_before:
            return None
        return next((each.baseline.tail for each in self._histories(runs) if each.baseline), "")

    def _histories(self, runs: list[RunFolder]) -> Iterator[History]:
        yield self._history
        yield from (EndedRun(run).history for run in runs if run.run_id != self._folder.run_id)

    def _runs_in(self, findings: Findings) -> list[RunFolder]:
        """The job's runs, applied or not, and those of earlier jobs whose work still waits in the copy."""
        runs = (*jobs.runs_of(self._folder), *filter(None, map(stored_run, findings.runs)))
        return [run for _, run in sorted({run.run_id: run for run in runs}.items())]

    def _load(self, findings: Findings, runs: list[RunFolder]) -> None:
        shelf, earlier = self._folder.shelf, [run for run in runs if run.run_id != self._folder.run_id]
        with TemporaryDirectory(dir=self._folder.path) as scratch:
            if self._posture.isolate:
                turns = [run.turn_changes for run in map(EndedRun, earlier) if run.launched]
                own = StoredChanges.load(shelf.turn if findings.turn_sha256 else shelf.patch)
                stored = added_up([*turns, own], lambda: Path(scratch))
            else:
                stored = StoredChanges.load(shelf.patch)
            self._changes = stored.changes
            vault, self._without_copy = Vault(stored.folder), set()
            inside = (file for file in self._agys_ignored_files() if not os.path.isabs(file.path))
            self._edits = [self._edit(file, vault) for file in (*self._agys_files(), *inside)]
            self._edits += self._behind_links(vault)
            self._by_check = [self._edit(file, vault) for file in stored.changes.files if not may_be_agys(file)]

    def _agys_files(self) -> list[FileChange]:
        return [file for file in self._changes.files if may_be_agys(file)]

    def _agys_ignored_files(self) -> list[FileChange]:
        """They count too, since a runner does not ask git."""
        ignored = (*self._changes.ignored, *(file for file in self._changes.unkept if file.before is None))
        return [file for file in ignored if file.nature is Nature.DATA and may_be_agys(file)]

    def _behind_links(self, vault: Vault) -> list[Alteration]:
        """What agy changed outside, under each path by which the check finds it in the workspace."""
        from ..isolation.copy.links import links_in

        outside = [file for file in self._agys_ignored_files() if os.path.isabs(file.path)]
        edits = []
        for link in links_in(self._root) if outside else ():
            target = Path(os.path.realpath(link))
            for file in (file for file in outside if Path(file.path).is_relative_to(target)):
                path = (link / Path(file.path).relative_to(target)).relative_to(self._root).as_posix()
                edits.append(self._edit(file._replace(path=path), vault))
        return edits

    def _edit(self, file: FileChange, vault: Vault) -> Alteration:
        """An old version that we have no copy of is blank."""
        if file.before and not file.before.kept:
            self._without_copy.add(file.path)
            return Alteration(file.path, Content(file.before.mode, b""), self._after(file, vault))
        return Alteration(file.path, vault.content(file.before), self._after(file, vault))

    def _after(self, file: FileChange, vault: Vault) -> Content | None:
        if not file.after or file.after.kept:
            return vault.content(file.after)
        place = Path(os.path.realpath((self._root / file.path).parent), Path(file.path).name)
        status = status_of(place.parent, place.name)
        if status and status.st_size <= LARGEST_KEPT and os.access(place, os.R_OK):
            return read(place, status)
        return Content(file.after.mode, b"\0")

    def _may_have_been_built(self) -> bool:
        """Then the check may read a cache or a program in the place of the sources."""
        history = self._history
        return history.may_write_anywhere or bool(history.run.repairs) or len(jobs.runs_of(self._folder)) > 1

    @property
    def _began_at(self) -> int:
        """The prompt was stored just before agy first started."""
        prompts = (run.prompt for run in jobs.runs_of(self._folder))
        return next(prompt for prompt in prompts if prompt.exists()).stat().st_mtime_ns

    def _written(self) -> list[Path]:
        """Since the job began. In a view that takes in what was written to the folders which the copy borrows."""
        site = self._isolation.site
        files = site.view.reach(self._above(site.seen_at)) if site.view else self._root
        return [*outputs.written_since(files, self._began_at)]

    def _uninstalled(self) -> list[str]:
        manifests = [edit.path for edit in self._edits if outputs.asks_for_packages(edit)]
        if not manifests:
            return []
        sites = python.site_folders(self._posture.verify, Path(self._posture.workspace), os.environ)
        written = [*self._written(), *(file for site in sites for file in outputs.written_since(site, self._began_at))]
        return [path for path in manifests if not outputs.shows_installation(path, written)]

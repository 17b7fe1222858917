"""One look at the workspace: it saves the job's changes so far, and gives the findings that the guards judge."""

import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..machine.facts import Capability
from ..machine.findings import Findings
from ..machine.warnings import Warn
from ..masking.known import known
from ..paths import ignores_case
from ..receipt.history import History
from ..store import claims
from ..store.folders import RunFolder
from ..workspace.comparing.comparison import changes_since
from ..workspace.git import Uncomparable
from ..workspace.versions import Vault
from . import announcements, ignored_changes, tool_writes
from .authorship import Suspects, may_be_agys
from .composition import is_empty
from .description import changed_by_agy, describe, names_in, outside_scope, sample_of, shown, summed_up
from .inheritance import Inheritance
from .ledger import Account, Ledger
from .set_aside import copy_aside, perhaps_overwritten
from .stored import StoredChanges, digest_of

RETRY_PAUSES = (0.25, 1.0, 2.0)  # seconds; a disk that a build has filled often has room again at once


class Inspection:
    def __init__(self, folder: RunFolder, history: History, ended_at: float | None = None) -> None:
        """`ended_at` is for a look long after the run."""
        self._folder, self._history, self._posture = folder, history, history.run.terms.posture
        self._directory, self._ended_at = Path(history.directory), None if self._posture.isolate else ended_at
        self._shelf = folder.shelf if ended_at is None else folder.late_shelf
        self._ledger, self._earlier = Ledger(folder.changes, self._directory), Inheritance.load(folder)
        self._written = tool_writes.completed_writes(folder, history)
        self._all_discarded = Capability.DISCARD in history.can
        self._root = self._directory  # until a comparison tells better
        self._restorable: set[Path] = set()
        self._behind_links: list[str] = []
        self.compared = False

    def findings(self, after_check: bool) -> Findings:
        known().look_again()
        never_comparable = self._history.warnings.get(Warn.CHANGES_UNKNOWN.code)
        try:
            findings = self._unknown(never_comparable) if never_comparable else self._compare_patiently(after_check)
        except (OSError, Uncomparable) as why:
            findings = replace(self._unknown(str(why)), comparison_failed=not self._all_discarded)
        findings = self._with_writes_elsewhere(findings)
        if self._posture.isolate and Capability.RELOCATE not in self._history.can:
            findings = self._with_original(findings)
        return self._with_inherited(findings)

    def _compare_patiently(self, after_check: bool) -> Findings:
        suspects = self._suspects(after_check)
        for pause in RETRY_PAUSES:
            try:
                return self._compare(suspects)
            except (OSError, Uncomparable):
                time.sleep(pause)
        return self._compare(suspects)

    def _suspects(self, after_check: bool) -> Suspects:
        if self._all_discarded:  # Neither agy nor the check can reach the workspace.
            return Suspects()
        check_ran = after_check and bool(self._posture.verify)
        if self._ledger.has_entry_for(len(self._history.run.turns)):
            return Suspects(check=check_ran)
        # If the turn itself was never compared, what its check wrote cannot be told from the rest.
        commands = check_ran or not tool_writes.are_all_named(self._history)
        lines = "\n".join(self._history.commands)
        return Suspects(frozenset(self._written), commands, alone=self._posture.isolate, command_lines=lines)

    def _compare(self, suspects: Suspects) -> Findings:
        written = [] if self._all_discarded else self._written
        account = self._ledger.enter(len(self._history.run.turns), suspects, written, self._ended_at)
        self._root = account.job.root(self._directory)
        findings = self._save(account)
        self.compared = True
        self._restorable = {self._root / file.path for file in account.job.ignored if not self._posture.isolate}
        self._behind_links = self._changed_behind_links(account)
        unseen = sample_of(account.unseen_writes)
        others = [name for changes in account.by_others for name in names_in(ignored_changes.notable(changes))]
        beside = [line for each in account.by_others for line in summed_up(ignored_changes.all_in(each), each)]
        return replace(
            findings,
            runs=(*self._earlier.runs, self._folder.run_id),
            changed_by_agy=sample_of(changed_by_agy(account.turn if self._earlier.edits_were_allowed else account.job)),
            changed_by_others=sample_of(others),
            taken_back=sample_of(shown(path, account.job) for path in account.taken_back),
            old_content_kept=sample_of(self._keep_old_content(account)),
            ignored_by_others=sample_of(beside),
            out_of_scope=sample_of(self._out_of_scope(account)),
            ignored_writes=sample_of([*unseen, *self._left_in_the_copy(account)]),
            stray_writes=unseen,
        )

    def _keep_old_content(self, account: Account) -> list[str]:
        written, folder = set(self._written), self._folder
        files = (
            file
            for changes in account.by_others
            for file in perhaps_overwritten(changes, account.turn, lambda path: self._root / path in written)
        )
        copies = {file.path: copy_aside(folder.old_content, file.path, file.before, folder.changes) for file in files}
        return [f"{shown(path, account.job)}: its old content is in {copy}" for path, copy in copies.items()]

    def _changed_behind_links(self, account: Account) -> list[str]:
        """A copy's links lead where the original's do, so without a view a write through one is real."""
        files = ignored_changes.behind_links(ignored_changes.notable(account.turn))
        unnamed = not tool_writes.are_all_named(self._history)
        return [file.path for file in files if may_be_agys(file) and (unnamed or Path(file.path) in self._written)]

    def _left_in_the_copy(self, account: Account) -> list[Path]:
        """New ignored files are harmless in the workspace. In a copy they may be work that `apply` will not bring."""
        made = ignored_changes.new_data(account.job) if self._posture.isolate else []
        return [self._root / file.path for file in made if may_be_agys(file) and not Path(file.path).is_absolute()]

    def _save(self, account: Account) -> Findings:
        shelf, sources = self._shelf, [self._folder.changes]
        findings = describe(StoredChanges.of(account.job, shelf.patch, sources))
        if self._earlier.runs:  # Otherwise the job is this run alone.
            StoredChanges.of(account.turn, shelf.turn, sources)
            findings = replace(findings, turn_sha256=digest_of(shelf.turn))
        if not is_empty(notable := ignored_changes.notable(account.late)):
            late = describe(StoredChanges.of(account.late, shelf.late, sources))
            findings = replace(findings, changed_late=sample_of(names_in(notable)), late_patch_path=late.patch_path)
        return findings

    def _out_of_scope(self, account: Account) -> list[str]:
        if not self._posture.scope:
            return []
        job, written, inherited = account.job, set(self._written), self._earlier.findings.out_of_scope
        files = [file for file in job.files if may_be_agys(file)]
        # A build may rewrite an ignored file anywhere, so one counts only if a file tool wrote it.
        files += [
            file for file in job.ignored if self._root / file.path in written or shown(file.path, job) in inherited
        ]
        settings = [change.what for change in job.git if change.kind in ("config", "hook") and may_be_agys(change)]
        paths = [shown(file.path, job) for file in files]
        return [*outside_scope(self._posture.scope, paths, ignores_case(self._root)), *settings]

    def _unknown(self, why: str) -> Findings:
        """Without a comparison, only the steps tell what was written."""
        if self._all_discarded:
            return Findings(unknown_because=why) if self._earlier.runs else Findings(changed=0)
        inside = (path for path in self._written if path.is_relative_to(self._root))
        return Findings(unknown_because=why, stray_writes=sample_of(inside))

    def _with_writes_elsewhere(self, findings: Findings) -> Findings:
        posture = self._posture
        guarded = [self._root, *map(Path, (posture.workspace, *posture.add_dirs))]
        if posture.isolate:
            guarded.append(tool_writes.root_of_original(self._folder, self._history))
        outside = [path for path in self._written if not path.is_relative_to(self._root)]
        if self._all_discarded:
            outside = [path for path in outside if path.exists() and not any(map(path.is_relative_to, guarded))]
        stray = [path for path in outside if not tool_writes.is_scratch(path, guarded)]
        return replace(
            findings,
            outside_writes=sample_of(path for path in outside if path not in self._restorable),
            stray_writes=sample_of([*findings.stray_writes, *stray]),
            overlapping_runs=claims.overlaps(self._folder),
        )

    def _with_original(self, findings: Findings) -> Findings:
        """The user may go on working in the original, so a change there is agy's only if one of its steps named it."""
        snapshot, root = self._folder.original, tool_writes.root_of_original(self._folder, self._history)
        try:
            notes = announcements.notes_in(self._folder.changes)
            changes, _ = announcements.take_out(changes_since(snapshot), root, notes, Vault(snapshot))
            changed = names_in(ignored_changes.notable(changes))
        except (OSError, Uncomparable):
            changed = ["(it could not be compared)"]
        written = [path for path in self._written if path.is_relative_to(root) and not path.is_relative_to(self._root)]
        writes = sample_of([*(written or (changed if self._history.named_original else [])), *self._behind_links])
        return replace(findings, original_writes=writes, original_changed=bool(changed) and not writes)

    def _with_inherited(self, findings: Findings) -> Findings:
        """What an earlier run wrote beyond the patch stays with the job, until someone puts it right."""
        inherited, earlier = self._earlier, self._earlier.findings

        def joined(old: Sequence[str], new: Sequence[str]) -> tuple[str, ...]:
            places = {str(Path(self._posture.workspace, path)): path for path in old}
            return sample_of([*map(places.get, tool_writes.untouched_since(places, inherited.ended_at)), *new])

        was_allowed = self._posture.read_only and inherited.edits_were_allowed
        findings = replace(
            findings,
            ignored_writes=joined(earlier.ignored_writes, findings.ignored_writes),
            outside_writes=joined(earlier.outside_writes, findings.outside_writes),
            stray_writes=joined(() if was_allowed else earlier.stray_writes, findings.stray_writes),
            original_writes=joined(earlier.original_writes, findings.original_writes),
            taken_back=sample_of([*earlier.taken_back, *findings.taken_back]),
            old_content_kept=sample_of([*earlier.old_content_kept, *findings.old_content_kept]),
            changed_late=sample_of([*earlier.changed_late, *findings.changed_late]),
            late_patch_path=findings.late_patch_path or earlier.late_patch_path,
        )
        if inherited.unknown_because and findings.changed is not None:
            unknown = replace(findings, changed=None, unknown_because=inherited.unknown_because, comparison_failed=True)
            return replace(unknown, paths=(), diffstat=(), patch_path="", patch_sha256="")
        return findings

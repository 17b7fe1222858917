"""The findings and changes of a run that is over. One that was never compared is compared when first asked."""

import json
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from .. import files
from ..codec import decode, encode
from ..files import clear
from ..isolation import copies
from ..machine.findings import Findings
from ..machine.places import Stage
from ..machine.status import Status
from ..machine.terms import Posture
from ..masking import mask_within
from ..problem import Problem, call_on
from ..receipt.history import History
from ..receipt.reader import ending_of, header_of, history_of
from ..store.folders import RunFolder, Shelf
from ..workspace.changes import Changes
from ..workspace.comparing.comparison import changes_since
from ..workspace.comparing.snapshot import load_snapshot
from ..workspace.git import TIME_LIMIT, Uncomparable
from ..workspace.patch import save_with_patch
from ..workspace.versions import Vault, prefix_of
from .composition import rooted_at
from .description import describe
from .inspection import Inspection
from .secrets import secrets_of_run
from .stored import StoredChanges

TREE_PATIENCE = 15.0  # seconds; the keeper holds the lock of its tree until agy is gone
CLOCK_SLACK = 2.0  # seconds for which agy may have worked on, after the last record of a run whose keeper died too


class EndedRun:
    def __init__(self, folder: RunFolder) -> None:
        """Raises a `Problem` if the run is still live."""
        if folder.is_live() and not ending_of(folder):
            reason = f"Run {folder.run_id} has not ended yet."
            raise Problem(Status.RUNNING, reason, call=call_on("wait", folder.run_id))
        self.folder, self._header = folder, header_of(folder)

    @property
    def posture(self) -> Posture:
        return self._header.posture

    @cached_property
    def history(self) -> History:
        return history_of(self.folder)

    @property
    def status(self) -> Status:
        ending = ending_of(self.folder)
        return ending.status if ending else self.history.status_if_unfinished

    @property
    def launched(self) -> bool:
        return bool(self.history.run.turns)

    @cached_property
    def ended_at(self) -> float:
        if ending_of(self.folder):
            return self.folder.receipt.stat().st_mtime
        files.is_held(self.folder.tree_lock, TREE_PATIENCE)  # Waits for what is left of agy to be ended.
        return time_of_ending(self.folder)

    @cached_property
    def findings(self) -> Findings:
        recorded = self.history.run.findings
        if recorded and recorded.changed is not None and ending_of(self.folder):
            return recorded
        if not self.launched:
            return Findings(changed=0)
        return findings_long_after(self.folder, self.history, self.ended_at)

    @property
    def runs(self) -> tuple[str, ...]:
        """Those whose changes `job_changes` holds."""
        return self.findings.runs or (self.folder.run_id,)

    @cached_property
    def job_changes(self) -> StoredChanges:
        """The job up to and with this run."""
        if self.findings.changed is None:
            raise self._unknown(self.findings.unknown_because)
        return self._load(self._shelf.patch, self.findings.changes_sha256)

    @cached_property
    def turn_changes(self) -> StoredChanges:
        if self.findings.turn_sha256:
            return self._load(self._shelf.turn, self.findings.turn_sha256)
        return self.job_changes

    @property
    def _shelf(self) -> Shelf:
        return self.folder.late_shelf if self.folder.late_findings.exists() else self.folder.shelf

    def _load(self, place: Path, digest: str) -> StoredChanges:
        if not digest and not self.findings.changed:
            return StoredChanges(Changes(), place)
        if not self.folder.is_stored:
            raise self._unknown("its comparison is not stored beside this receipt")
        if self._header.format > 1:
            return StoredChanges.load(place, digest)
        # Format 1 has no digest, and its paths start at the workspace. Only a copy still tells where the root was.
        stored = StoredChanges.load(self.folder.changes)
        prefix = copies.prefix_of(Path(self.history.directory), self.folder.home)
        return replace(stored, changes=rooted_at(stored.changes, prefix))

    def _unknown(self, why: str) -> Problem:
        reason = f"The changes of run {self._header.run_id} are unknown: {why}."
        return Problem(Status.ERROR, reason, "Look at the workspace yourself.")


def time_of_ending(abandoned: RunFolder) -> float:
    """When agy's tree was gone, by the date that its lock was given; or if it got none, by the last record."""
    last_record = abandoned.receipt.stat().st_mtime
    dated = abandoned.tree_lock.stat().st_mtime if abandoned.tree_lock.exists() else 0.0
    return dated if dated > last_record else last_record + CLOCK_SLACK


def findings_long_after(folder: RunFolder, history: History, ended_at: float) -> Findings:
    """For a run that was abandoned, or whose comparison failed. The first look that succeeds is kept."""
    unknown = history.run.findings or Findings(unknown_because="its comparison is not stored beside this receipt")
    if not folder.is_stored:
        return unknown
    if header_of(folder).format == 1:
        return _of_format_1(folder, history, ended_at)
    if not folder.changes.exists():
        return _kept_findings(folder) or unknown
    try:
        (folder.path / "comparison.lock").touch(0o600)
        with files.locked(folder.path / "comparison.lock", TIME_LIMIT):
            return _kept_findings(folder) or _inspect(folder, history, ended_at)
    except OSError as error:
        return _kept_findings(folder) or Findings(unknown_because=f"the comparison failed: {error}")


def _inspect(folder: RunFolder, history: History, ended_at: float) -> Findings:
    inspection = Inspection(folder, history, ended_at)
    checking = history.run.place in (Stage.VERIFY, Stage.ABORT_VERIFY)
    with secrets_of_run(history.run.terms.posture, folder.run_id):
        findings = mask_within(inspection.findings(after_check=checking or history.verification is not None))
    if recorded := history.run.findings:
        structured = recorded.structured_output_path
        findings = replace(findings, structured_output_path=structured, schema_error=recorded.schema_error)
    if inspection.compared:
        files.write_private(folder.late_findings, json.dumps(encode(findings)))
        folder.discard_snapshots()
    return findings


def _kept_findings(folder: RunFolder) -> Findings | None:
    with suppress(OSError, ValueError, TypeError):
        findings: Findings = decode(Findings, json.loads(folder.late_findings.read_bytes()))
        return findings
    return None


def _of_format_1(folder: RunFolder, history: History, ended_at: float) -> Findings:
    """Such a run has no ledger: all that differs from its snapshot is its own."""
    if (recorded := history.run.findings) and (recorded.changed is not None or not folder.changes.exists()):
        return recorded
    try:
        with secrets_of_run(history.run.terms.posture, folder.run_id):
            changes = Changes.load(folder.changes) or _compare_in_place(
                folder.changes, None if history.run.terms.posture.isolate else ended_at
            )
    except (OSError, ValueError, TypeError, Uncomparable) as why:
        return recorded or Findings(unknown_because=str(why))
    return describe(StoredChanges(changes, folder.changes))


def _compare_in_place(snapshot: Path, ended_at: float | None) -> Changes:
    """Saves the changes where the snapshot was, as format 1 did. Two commands may ask at once."""
    (snapshot / "comparing").touch(0o600)
    with files.locked(snapshot / "comparing", TIME_LIMIT):
        if saved := Changes.load(snapshot):
            return saved
        git = load_snapshot(snapshot).baselines[0].git
        lead = prefix_of(Path(git.folder), Path(git.root))  # Its paths start at the workspace, and a patch's do not.
        changes = save_with_patch(snapshot, changes_since(snapshot, ended_at=ended_at), lead=lead)
    clear(Vault(snapshot).scratch)
    return changes

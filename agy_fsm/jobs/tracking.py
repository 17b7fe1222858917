"""What a run's job has changed: a snapshot before agy starts, and findings after each turn and each check."""

import hashlib
import os
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ..agy.host import state_folder
from ..machine.facts import Sign
from ..machine.findings import Findings
from ..machine.terms import Posture
from ..machine.warnings import Warn
from ..receipt.history import History
from ..request import scope
from ..store import claims
from ..store.folders import RunFolder
from ..text import counted, one_line
from ..workspace.changes import FileChange, patch_file
from ..workspace.comparison import compare
from ..workspace.git import Uncomparable
from ..workspace.snapshot import snapshot

SAMPLE = 40  # entries of each list that reach the receipt; the patch has them all


class Tracking:
    def __init__(self, folder: RunFolder, posture: Posture) -> None:
        self._folder, self._posture = folder, posture

    def begin(self, directory: Path, ours: Sequence[Path], private_view: bool) -> None:
        """Takes the snapshot, or raises `Uncomparable`. `ours` are our own files, which are never a change."""
        if self._posture.isolate:
            snapshot(Path(self._posture.workspace), self._folder.snapshot_of_original, ours)
        snapshot(directory, self._folder.snapshot, [] if self._posture.isolate else ours)

    def after_turn(self, history: History) -> Findings:
        return _inspect(self._folder, history, None)

    def after_check(self, history: History) -> Findings:
        return self.after_turn(history)

    def close(self) -> None:
        """Called once, when the run is over, however it ended."""


def findings_of_abandoned(folder: RunFolder, history: History, ended_at: float) -> Findings:
    return history.run.findings or _inspect(folder, history, None if history.run.terms.posture.isolate else ended_at)


def _inspect(folder: RunFolder, history: History, ended_at: float | None) -> Findings:
    posture, directory = history.run.terms.posture, Path(history.directory)
    written = _completed_writes(folder, history)
    outside = [path for path in written if not path.is_relative_to(directory)]
    try:
        if why := history.warnings.get(Warn.CHANGES_UNKNOWN.code):
            raise Uncomparable(why)
        changes = compare(folder.snapshot, written, ended_at)
    except Uncomparable as why:
        findings = Findings(unknown_because=str(why))
        unseen = [path for path in written if path not in outside]
    else:
        unseen = [directory / path for path in changes.unseen_writes]
        findings = replace(_describe(changes.files, folder, posture), ignored_writes=_sample(unseen))
    by_agy = history.run.evidence.may_have_written
    findings = replace(
        findings,
        changed_by_agy=findings.paths if by_agy else (),
        changed_by_others=findings.paths if posture.read_only and not by_agy else (),
        outside_writes=_sample(outside),
        stray_writes=_sample(unseen + [path for path in outside if not _is_scratch(path, posture)]),
        overlapping_runs=claims.overlaps(folder),
    )
    if posture.isolate:
        in_original = [path for path in outside if path.is_relative_to(posture.workspace)]
        findings = _with_original(findings, folder, history, in_original)
    return findings


def _completed_writes(folder: RunFolder, history: History) -> list[Path]:
    targets = (Path(history.directory, os.path.expanduser(target)) for target in history.written if "\0" not in target)
    paths = list(dict.fromkeys(Path(os.path.realpath(target)) for target in targets))
    if Sign.DENIED not in history.run.evidence.signs:
        return paths
    # agy may show a step that it refused as DONE, so here the disk must agree.
    began = folder.supervisor_lock.stat().st_mtime
    return [path for path in paths if os.path.exists(path) and path.stat().st_mtime >= began]


def _is_scratch(path: Path, posture: Posture) -> bool:
    if any(map(path.is_relative_to, (posture.workspace, *posture.add_dirs))):
        return False
    return any(path.is_relative_to(place.resolve()) for place in (state_folder(), Path(tempfile.gettempdir())))


def _describe(changed: Sequence[FileChange], folder: RunFolder, posture: Posture) -> Findings:
    paths, patch = [file.path for file in changed], patch_file(folder.snapshot)
    added, removed = sum(file.added or 0 for file in changed), sum(file.removed or 0 for file in changed)
    more = [f"and {len(changed) - SAMPLE} more"] * (len(changed) > SAMPLE)
    summary = f"{counted(len(changed), 'file')} changed, +{added} -{removed}"
    return Findings(
        changed=len(changed),
        paths=_sample(paths),
        diffstat=(*map(_diffstat_row, changed[:SAMPLE]), *more, summary) if changed else (),
        patch_path=str(patch) if patch.exists() else "",
        patch_sha256=hashlib.sha256(patch.read_bytes()).hexdigest() if patch.exists() else "",
        out_of_scope=_sample(scope.outside(posture.scope, paths)),
    )


def _diffstat_row(file: FileChange) -> str:
    size = "binary" if file.added is None else f"+{file.added} -{file.removed}"
    detail = f"not in the patch, being {file.lost}" if file.lost else size
    return f"{file.kind:8} {one_line(file.path)} | {detail}" + ", written after the run ended" * file.late


def _with_original(findings: Findings, folder: RunFolder, history: History, written: list[Path]) -> Findings:
    """The user may go on working in the original, so a change there is agy's only if one of its steps named it."""
    changed = ["(it could not be compared)"]
    with suppress(Uncomparable):
        changed = [file.path for file in compare(folder.snapshot_of_original).files]
    writes = _sample(written or (changed if history.named_original else []))
    return replace(findings, original_writes=writes, original_changed=bool(changed) and not writes)


def _sample(paths: Iterable[Path | str]) -> tuple[str, ...]:
    return tuple(map(str, paths))[:SAMPLE]

"""A job's changes in the words of its findings. Paths are shown from the workspace, as `--scope` names them."""

import hashlib
import hmac
import os
import posixpath
from collections.abc import Iterable, Sequence
from functools import partial

from ..machine.findings import Findings
from ..masking.known import known
from ..request import scope
from ..text import counted, one_line
from ..workspace.changes import AUTHOR_NAMES, CHECK, UNSURE, Changes, FileChange, patch_file
from ..workspace.secret_notes import paths_with_secrets
from . import ignored_changes
from .authorship import may_be_agys
from .composition import authors
from .stored import StoredChanges, digest_of

SAMPLE = 40  # entries of each list that reach the receipt; the stored changes have them all
_AUTHORS = {author: f"by {AUTHOR_NAMES[author]}" for author in (CHECK, UNSURE)}


def describe(job: StoredChanges) -> Findings:
    changes, patch = job.changes, job.recorded_patch
    by_check = [file.path for file in changes.files if CHECK in authors(file)]
    lost = (f"{file.kind} {shown(file.path, changes)}" for file in ignored_changes.losses(changes))
    return Findings(
        changed=len(changes.files),
        paths=sample_of(shown(file.path, changes) for file in changes.files),
        diffstat=_diffstat(changes),
        patch_path=str(patch_file(job.folder)) if patch else "",
        patch_sha256=hashlib.sha256(patch).hexdigest() if patch else "",
        changes_sha256=digest_of(job.folder) if (job.folder / "changes.json").exists() else "",
        secret_in_patch=sample_of(shown(path, changes) for path in paths_with_secrets(job.folder)),
        unshown_digest=_digest_of_unshown(job),
        changed_by_check=sample_of(shown(path, changes) for path in by_check),
        git_changed=sample_of(changes.git),
        ignored_changed=sample_of(lost),
        packages_changed=sample_of(ignored_names(ignored_changes.packages(changes), changes)),
        ignored_summary=tuple(summed_up(ignored_changes.all_in(changes), changes)),
        not_looked_at=sample_of(f"{shown(path, changes)} ({why})" for path, why in changes.not_looked_at.items()),
    )


def changed_by_agy(changes: Changes) -> list[str]:
    """All that plan mode forbids."""
    files = [shown(file.path, changes) for file in changes.files if may_be_agys(file)]
    ignored = ignored_names(filter(may_be_agys, ignored_changes.beyond_a_build(changes)), changes)
    return [*files, *ignored, *(change.what for change in changes.git if may_be_agys(change))]


def outside_scope(patterns: Sequence[str], paths: Sequence[str], any_case: bool) -> list[str]:
    """Those of the paths, as they are shown, that no pattern names. No pattern reaches out of the workspace."""
    above = dict.fromkeys(path for path in paths if path.startswith("../") or os.path.isabs(path))
    return [*above, *scope.outside(patterns, (path for path in paths if path not in above), any_case)]


def names_in(changes: Changes) -> list[str]:
    """Each file, folder and piece of git's state that changed."""
    files = sorted(shown(file.path, changes) for file in changes.files)
    return [*files, *ignored_names(ignored_changes.all_in(changes), changes), *(change.what for change in changes.git)]


def ignored_names(files: Iterable[FileChange], changes: Changes) -> list[str]:
    return ignored_changes.names(files, partial(shown, changes=changes))


def summed_up(files: Iterable[FileChange], changes: Changes) -> list[str]:
    return ignored_changes.summary(files, partial(shown, changes=changes))


def shown(path: str, changes: Changes) -> str:
    if not changes.prefix or os.path.isabs(path):
        return path
    return posixpath.relpath(f"/{path}", f"/{changes.prefix}")


def why_not_in_patch(file: FileChange) -> str:
    """Words that follow "being"; empty for a file that the patch shows."""
    return file.lost or ("taken for a copy of a secret file" if file.withheld else "")


def sample_of(items: Iterable[object]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(str, items)))[:SAMPLE]


def _digest_of_unshown(job: StoredChanges) -> str:
    """Tells a repair that changed only what the recorded patch does not show. Its key is stored nowhere."""
    secret = set(paths_with_secrets(job.folder))
    files = (file for file in job.changes.files if file.lost or file.path in secret)
    states = [(file.path, file.after and (file.after.kept or file.after.stamp)) for file in files]
    return hmac.new(known().key, ascii(states).encode(), "sha256").hexdigest()[:16] if states else ""


def _diffstat(changes: Changes) -> tuple[str, ...]:
    files = changes.files
    if not files:
        return ()
    rows = [_diffstat_row(file, changes) for file in files[:SAMPLE]]
    if len(files) > SAMPLE:
        rows.append(f"and {len(files) - SAMPLE} more")
    added, removed = sum(file.added or 0 for file in files), sum(file.removed or 0 for file in files)
    return (*rows, f"{counted(len(files), 'file')} changed, +{added} -{removed}")


def _diffstat_row(file: FileChange, changes: Changes) -> str:
    if why := why_not_in_patch(file):
        details = [f"not in the patch, being {why}"]
    else:
        details = ["binary" if file.added is None else f"+{file.added} -{file.removed}"]
    if authors(file) == [CHECK] or authors(file) == [UNSURE]:
        details.append(_AUTHORS[file.by])
    else:
        details += [f"partly {_AUTHORS[author]}" for author in authors(file) if author in _AUTHORS]
    if file.late:
        details.append("written after the run ended")
    return f"{file.kind:8} {one_line(shown(file.path, changes))} | {', '.join(details)}"

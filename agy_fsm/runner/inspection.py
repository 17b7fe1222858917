"""After the turn: what changed, where agy's tools wrote, and whether the structured output holds."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from .. import files
from ..agy.host import state_folder
from ..machine.facts import Findings, Sign
from ..machine.run import Run
from ..machine.terms import Posture
from ..records import claims
from ..records.store import RunFolder
from ..records.story import Story
from ..records.text import counted, one_line
from ..request import schema, scope
from ..workspace.changes import FileChange, patch_file
from ..workspace.comparison import compare
from ..workspace.git import Uncomparable

SAMPLE = 40  # entries of each list that reach the receipt; the patch has them all


def inspect(folder: RunFolder, run: Run, story: Story, ended_at: float | None = None) -> Findings:
    """`ended_at` is for an abandoned run, which is inspected late."""
    posture, directory = run.terms.posture, Path(story.directory)
    written = _completed_writes(folder, run, story)
    outside = [path for path in written if not path.is_relative_to(directory)]
    try:
        if why := story.warnings.get("changes_unknown"):
            raise Uncomparable(why)
        changes = compare(folder.snapshot, written, ended_at)
    except Uncomparable as why:
        findings = Findings(unknown_because=str(why))
        unseen = [path for path in written if path not in outside]
    else:
        unseen = [directory / path for path in changes.unseen_writes]
        findings = replace(_describe(changes.files, folder, posture), ignored_writes=_sample(unseen))
    findings = replace(
        findings,
        outside_writes=_sample(outside),
        stray_writes=_sample(unseen + [path for path in outside if not _is_scratch(path, posture)]),
        overlapping_runs=claims.overlaps(folder),
    )
    if posture.isolate:
        findings = _with_original(findings, folder, story, [p for p in outside if p.is_relative_to(posture.workspace)])
    return _with_structured_output(findings, folder, posture, story) if posture.json_schema else findings


def _completed_writes(folder: RunFolder, run: Run, story: Story) -> list[Path]:
    targets = (Path(story.directory, os.path.expanduser(target)) for target in story.written if "\0" not in target)
    paths = list(dict.fromkeys(Path(os.path.realpath(target)) for target in targets))
    if Sign.DENIED not in run.evidence.signs:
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
        out_of_scope=_sample(scope.outside(posture.scope, paths)),
    )


def _diffstat_row(file: FileChange) -> str:
    size = "binary" if file.added is None else f"+{file.added} -{file.removed}"
    detail = f"not in the patch, being {file.lost}" if file.lost else size
    return f"{file.kind:8} {one_line(file.path)} | {detail}" + ", written after the run ended" * file.late


def _with_original(findings: Findings, folder: RunFolder, story: Story, written: list[Path]) -> Findings:
    """The user may go on working in the original, so a change there is agy's only if one of its steps named it."""
    changed = ["(it could not be compared)"]
    with suppress(Uncomparable):
        changed = [file.path for file in compare(folder.snapshot_of_original).files]
    shutil.rmtree(folder.snapshot_of_original, ignore_errors=True)
    writes = _sample(written or (changed if story.named_original else []))
    return replace(findings, original_writes=writes, original_changed=bool(changed) and not writes)


def _with_structured_output(findings: Findings, folder: RunFolder, posture: Posture, story: Story) -> Findings:
    structured = story.result.structured if story.result else ""
    if problem := schema.mismatch(posture.json_schema, structured):
        return replace(findings, schema_error=problem)
    path = folder.beside_handoffs(story.conversation, "structured.json")
    files.make_folder(path.parent)
    files.write_private(path, structured + "\n")
    return replace(findings, structured_output_path=str(path))


def _sample(paths: Iterable[Path | str]) -> tuple[str, ...]:
    return tuple(map(str, paths))[:SAMPLE]

"""`diff`, `undo` and `apply`."""

from contextlib import suppress
from pathlib import Path

from .. import files
from ..machine.status import Status
from ..problem import REFUSED, Problem, call_on
from ..receipt.reader import header_of, history_of
from ..store import claims, copies
from ..store.folders import RunFolder
from ..store.runs import find_run
from ..text import Next, counted, one_line, sample
from ..workspace import transfer
from ..workspace.changes import Changes, patch_file
from .reply import Reply, verb
from .standing import standing_of

TURN_PATIENCE = 120.0
NAMED_OBSTACLES = 30


@verb
def diff(run: str, turn: bool = False) -> Reply:
    folder = find_run(run)
    changed = changes_of(folder).files
    patch = patch_file(folder.snapshot).read_bytes() if any(not file.lost for file in changed) else b""
    listed = [{"path": file.path, "change": file.kind, "not_in_patch": file.lost or None} for file in changed]
    notices = [f"{f.path} was {f.kind}, but is not in the patch, being {f.lost}." for f in changed if f.lost]
    keys = {"changed_files": len(listed), "files": listed, "patch": patch.decode(errors="replace")}
    return Reply(keys, body=patch, notices=notices)


@verb
def undo(run: str) -> Reply:
    return _transfer("undo", find_run(run))


@verb
def apply(run: str, verify: str | None = None, merge: bool = False) -> Reply:
    return _transfer("apply", find_run(run))


def _transfer(action: str, folder: RunFolder) -> Reply:
    reverse, done = ("apply", "UNDONE") if action == "undo" else ("undo", "APPLIED")
    try:
        written = _undo(folder) if action == "undo" else _apply(folder)
    except transfer.Refused as refusal:
        reason = f"Nothing was changed. {_named(refusal.obstacles)}"
        raise Problem(
            REFUSED, reason, f"Ask the user, or {action} it by hand from:", call_on("diff", folder.run_id)
        ) from refusal
    reason = (
        f"Wrote {counted(len(written), 'file')}: {sample(written)}." if written else f"Nothing is left to {action}."
    )
    back = Next("To reverse this:", call_on(reverse, folder.run_id)) if written else Next()
    return Reply(
        {"run_id": folder.run_id, "changed_files": len(written), "reason": reason, "next": back, "status": done}
    )


def changes_of(folder: RunFolder) -> Changes:
    result = standing_of(folder)  # which also compares the workspace of an abandoned run
    if result.status is Status.RUNNING:
        raise Problem(Status.RUNNING, f"Run {result.run_id} has not ended yet.", call=call_on("wait", result.run_id))
    if result.report.changed_files == "":
        return Changes()
    with suppress(OSError, ValueError, TypeError):
        if folder.is_stored and (changes := Changes.load(folder.snapshot)):
            return changes
    findings = history_of(folder).run.findings
    why = (findings and findings.unknown_because) or "its comparison is not stored beside this receipt"
    raise Problem(
        Status.ERROR, f"The changes of run {result.run_id} are unknown: {why}.", "Look at the workspace yourself."
    )


def _apply(folder: RunFolder) -> list[str]:
    """An isolated run brings along the earlier turns in its copy that are not applied yet."""
    changes_of(folder)
    with claims.exclusive("apply", folder.home, TURN_PATIENCE):
        runs = [run for run in _turns_up_to(folder) if run == folder or not run.applied_mark.exists()]
        written = transfer.apply(_stores(runs), _workspace_of(folder))
        for run in runs:
            files.write_private(run.applied_mark, folder.run_id)
    return written


def _undo(folder: RunFolder) -> list[str]:
    changes_of(folder)
    with claims.exclusive("apply", folder.home, TURN_PATIENCE):
        runs = [folder]
        if header_of(folder).posture.isolate:
            applied = [run for run in _turns_up_to(folder) if run.applied_mark.exists()]
            runs = [run for run in applied if folder.run_id in (run.run_id, run.applied_mark.read_text())]
        written = transfer.undo(_stores(runs), _workspace_of(folder))
        for run in runs:
            run.applied_mark.unlink(missing_ok=True)
    return written


def _turns_up_to(folder: RunFolder) -> list[RunFolder]:
    directory = history_of(folder).directory
    copy = copies.copy_holding(Path(directory), folder.home) if directory else None
    turns = copies.runs_in(copy) if copy else []
    return [*(run for run in turns if run.run_id < folder.run_id and run.receipt.exists()), folder]


def _stores(runs: list[RunFolder]) -> list[Path]:
    return [run.snapshot for run in runs if changes_of(run).files]


def _workspace_of(folder: RunFolder) -> Path:
    workspace = Path(header_of(folder).posture.workspace)
    if not workspace.is_dir():
        raise Problem(Status.ERROR, f"The workspace {workspace} no longer exists.", call=call_on("diff", folder.run_id))
    return workspace.resolve()


def _named(obstacles: dict[str, str]) -> str:
    by_cause: dict[str, list[str]] = {}
    for path, why in list(obstacles.items())[:NAMED_OBSTACLES]:
        by_cause.setdefault(why, []).append(one_line(path))
    more = f" And {len(obstacles) - NAMED_OBSTACLES} more." * (len(obstacles) > NAMED_OBSTACLES)
    return " ".join(f"{', '.join(paths)}: {why}." for why, paths in by_cause.items()) + more

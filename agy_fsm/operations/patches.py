"""`diff`, `undo` and `apply`."""

from contextlib import suppress
from pathlib import Path

from .. import files
from ..machine.status import Status
from ..records import claims, copies
from ..records.recorded import header_of, read_through
from ..records.store import RunFolder
from ..records.text import our_command
from ..workspace import transfer
from ..workspace.changes import Changes
from .status import status

TURN_PATIENCE = 120.0


class NoPatch(Exception):
    def __init__(self, reason: str, advice: str, status: Status = Status.ERROR) -> None:
        super().__init__(reason)
        self.advice, self.status = advice, status


def changes_of(folder: RunFolder) -> Changes:
    result = status(folder)  # which also compares the workspace of an abandoned run
    if result.status is Status.RUNNING:
        raise NoPatch(f"Run {result.run_id} has not ended yet.", our_command("wait", result.run_id), Status.RUNNING)
    if result.report.changed_files == "":
        return Changes()
    with suppress(OSError, ValueError, TypeError):
        if folder.is_stored and (changes := Changes.load(folder.snapshot)):
            return changes
    findings = read_through(folder).story.findings
    why = (findings and findings.unknown_because) or "its comparison is not stored beside this receipt"
    raise NoPatch(f"The changes of run {result.run_id} are unknown: {why}.", "Look at the workspace yourself.")


def apply(folder: RunFolder) -> list[str]:
    """An isolated run brings along the earlier turns in its copy that are not applied yet."""
    changes_of(folder)
    with claims.turn_to("apply", folder.home, TURN_PATIENCE):
        runs = [run for run in _turns_up_to(folder) if run == folder or not run.applied_mark.exists()]
        written = transfer.apply(_stores(runs), _workspace_of(folder))
        for run in runs:
            files.write_private(run.applied_mark, folder.run_id)
    return written


def undo(folder: RunFolder) -> list[str]:
    changes_of(folder)
    with claims.turn_to("apply", folder.home, TURN_PATIENCE):
        runs = [folder]
        if header_of(folder).posture.isolate:
            applied = [run for run in _turns_up_to(folder) if run.applied_mark.exists()]
            runs = [run for run in applied if folder.run_id in (run.run_id, run.applied_mark.read_text())]
        written = transfer.undo(_stores(runs), _workspace_of(folder))
        for run in runs:
            run.applied_mark.unlink(missing_ok=True)
    return written


def _turns_up_to(folder: RunFolder) -> list[RunFolder]:
    directory = read_through(folder).story.directory
    copy = copies.copy_holding(Path(directory), folder.home) if directory else None
    turns = copies.runs_in(copy) if copy else []
    return [*(run for run in turns if run.run_id < folder.run_id and run.receipt.exists()), folder]


def _stores(runs: list[RunFolder]) -> list[Path]:
    return [run.snapshot for run in runs if changes_of(run).files]


def _workspace_of(folder: RunFolder) -> Path:
    workspace = Path(header_of(folder).posture.workspace)
    if not workspace.is_dir():
        raise NoPatch(f"The workspace {workspace} no longer exists.", our_command("diff", folder.run_id))
    return workspace.resolve()

"""Whether stored changes are in the workspace now, by looking at its files."""

from pathlib import Path

from ..machine.job.events import Planned
from ..receipt.journal import Journal
from ..workspace.versions import Vault, same
from ..workspace.writing.drafts import content_at
from ..workspace.writing.merge import MARKED, has_markers
from .composition import brought_up_to_date, files_of, kept_names
from .stored import StoredChanges

AS_LEFT, AS_BEFORE, EDITED = "as the job left it", "as before the job", "edited since"


def conditions_of(stored: StoredChanges, root: Path, scratch: Path) -> dict[str, str]:
    """How each changed file stands, as a whole."""
    conditions, files = {}, files_of(stored.changes)
    for path, now in Vault(scratch).capture_each(root, files).items():
        file = files[path]
        conditions[path] = AS_LEFT if same(file.after, now) else AS_BEFORE if same(file.before, now) else EDITED
    return conditions


def unresolved(journal: Journal, job: str, root: Path) -> list[str]:
    """The job's applied files that still have the conflict markers of an `apply --merge`."""
    landed = {path for _, path in journal.memory.to_undo(job) & journal.memory.landed}
    plans = (entry.event for entry in journal.entries if isinstance(entry.event, Planned))
    marked = {file.path for plan in plans for file in plan.files if file.conflict == MARKED}
    return sorted(path for path in marked & landed if has_markers(content_at(root / path)))


def still_in(stored: StoredChanges, root: Path, scratch: Path) -> set[str]:
    """The files that hold some of their change, whatever else has been written to them since."""
    vault = Vault(scratch)
    vault.fetch(kept_names(stored.changes), [Vault(stored.folder)])
    left = files_of(brought_up_to_date(stored.changes, root, vault))
    return {path for path, now in vault.capture_each(root, left).items() if same(left[path].after, now)}

"""What `export` tells the page of a job, beyond the receipts of its runs."""

from dataclasses import field

from ...frozen import Frozen
from ...receipt.journal import Journal
from ...workspace.changes import Changes


class JobView(Frozen):
    job: str  # the id of its first run
    journal: Journal
    exported_at: str  # ISO 8601
    # Each changed path from the root, ignored ones too, as jobs/presence.py found it then. Empty if it could not look.
    on_disk: dict[str, str] = field(default_factory=dict)
    changes: Changes | None = None  # all of them, where a receipt has samples
    conflicts: tuple[str, ...] = ()  # the files that still have markers
    git_restored: frozenset[str] = frozenset()  # the `what` of each git change that is back

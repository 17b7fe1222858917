"""Undoing and applying what a `Watched` folder's comparison found."""

from agy_fsm.workspace.changes import Changes
from agy_fsm.workspace.versions import Vault
from agy_fsm.workspace.writing import transfer


def undo(watched):
    changes = watched.found
    files = [*changes.files, *(file for file in changes.private if not file.lost)]
    options = {"forwards": False, "keep_folders": changes.folders_before, "git_files": True}
    return _written(files, watched.store, changes.root(watched.workspace), watched.store / "undo", **options)


def apply(watched, workspace=None, **options):
    changes = watched.found
    options |= {"forwards": True, "keep_folders": changes.folders_after}
    root = changes.root(workspace or watched.workspace)
    return _written(changes.files, watched.store, root, watched.store / "apply", **options)


def take_back(watched, root):
    """Undoes an `apply` from its record."""
    applied = Changes.load(record := watched.store / "apply")
    options = {"forwards": False, "keep_folders": applied.folders_before}
    return _written(applied.files, record, root, watched.store / "take-back", **options)


def _written(files, source, root, record, again=True, **options):
    plan = transfer.plan(files, Vault(source), root, record, earlier=record if again else None, **options)
    plan.write()
    return plan

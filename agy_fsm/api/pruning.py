"""Removing old runs. A link inside the store is removed or passed over, never followed."""

import os
import shutil
import stat
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from ..files import is_linkless
from ..problem import Problem
from ..request.durations import duration
from ..store import copies
from ..store.folders import RunFolder
from ..store.homes import homes
from ..store.runs import all_runs
from .patches import changes_of
from .reply import Reply, verb


@dataclass
class Pruned:
    removed: list[str] = field(default_factory=list)
    live: list[str] = field(default_factory=list)
    unapplied: list[str] = field(default_factory=list)
    failed: list[str] = field(default_factory=list)


@verb
def prune(older_than: str, dry_run: bool = False) -> Reply:
    pruned = _prune(duration("--older-than", older_than, days=True))
    named = {"kept_live": pruned.live, "kept_unapplied": pruned.unapplied, "failed": pruned.failed}
    kept = {key: ",".join(run_ids) for key, run_ids in named.items()}
    return Reply({"removed": len(pruned.removed), **kept}, 1 if pruned.failed else 0)


def _prune(older_than: int) -> Pruned:
    cutoff, pruned = time.time() - older_than / 1000, Pruned()
    copy_of = {run: copy for home in homes() for copy in _folders_in(home / "copies") for run in copies.runs_in(copy)}
    handoffs: dict[str, list[Path]] = {}
    for file in (file for home in homes() for group in _folders_in(home / "conversations") for file in group.glob("*")):
        handoffs.setdefault(file.name.rpartition("-")[0], []).append(file)
    for folder in (folder for folder in all_runs() if not folder.path.parent.is_symlink()):
        try:
            if os.lstat(folder.receipt if folder.receipt.exists() else folder.path).st_mtime > cutoff:
                continue
            if folder.is_live():
                pruned.live.append(folder.run_id)
            elif folder in copy_of and _has_unapplied_work(folder):
                pruned.unapplied.append(folder.run_id)
            else:
                for path in (*handoffs.get(folder.run_id, []), folder.staging, folder.path):
                    _remove(path)
                pruned.removed.append(folder.run_id)
        except OSError:
            pruned.failed.append(folder.run_id)
    for home in homes():
        _remove_leftovers(home)
    return pruned


def _has_unapplied_work(folder: RunFolder) -> bool:
    with suppress(Problem):
        return not folder.applied_mark.exists() and bool(changes_of(folder).files)
    return True  # What cannot be read may be work.


def _remove_leftovers(home: Path) -> None:
    for copy in _folders_in(home / "copies"):
        if not any(run.path.exists() for run in (RunFolder.within(home, copy.name), *copies.runs_in(copy))):
            with suppress(OSError):
                _remove(copy)
    for group in _folders_in(home / "conversations"):
        with suppress(OSError):
            group.rmdir()


def _folders_in(parent: Path) -> list[Path]:
    return [] if parent.is_symlink() else [path for path in parent.glob("*") if _is_real_folder(path)]


def _is_real_folder(path: Path) -> bool:
    return path.is_dir() and is_linkless(path)


def _remove(path: Path) -> None:
    if not _is_real_folder(path):
        path.unlink(missing_ok=True)
        return
    try:
        shutil.rmtree(path)
    except PermissionError:  # Build tools, and git on Windows, leave read-only things in a copy.
        for inner in path.rglob("*"):
            if is_linkless(inner) and (os.name == "nt" or inner.is_dir()):
                inner.chmod(stat.S_IRWXU)
        shutil.rmtree(path)

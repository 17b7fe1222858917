"""What the store says of `apply`: which runs are applied, by whose `apply`, and what each one really wrote.

A mark is made before the first file is written, when a full disk can still stop everything. Until the last file is
written the run is also unsettled. Settling it only removes a file, which needs no room.
"""

import json
from collections.abc import Iterable
from pathlib import Path

from .. import files
from ..store.folders import RunFolder

_RECORDED = "with a landing"  # A mark of format 1 lacks this: it has no record of what was written.


def is_applied(run: RunFolder) -> bool:
    return is_marked(run) and not is_unsettled(run)


def is_marked(run: RunFolder) -> bool:
    """Whether some of the run's changes may be in the workspace."""
    return run.applied_mark.exists()


def is_unsettled(run: RunFolder) -> bool:
    return _unsettled(run).exists()


def applier_of(run: RunFolder) -> str:
    """The id of the run whose `apply` brought this one along; empty if none did."""
    return run.applied_mark.read_text().partition(" ")[0] if is_marked(run) else ""


def has_landing(run: RunFolder) -> bool:
    return is_marked(run) and run.applied_mark.read_text().endswith(_RECORDED)


def mark(run: RunFolder, applier: RunFolder) -> None:
    files.write_private(run.applied_mark, f"{applier.run_id} {_RECORDED}")


def unsettle(runs: Iterable[RunFolder], landing: Path | None = None) -> None:
    """`landing` is the record that is being written, which a repeated `apply` takes up again."""
    for run in runs:
        files.write_private(_unsettled(run), landing.name if landing and landing.parent == _landings(run) else "")


def settle(runs: Iterable[RunFolder]) -> None:
    for run in runs:
        _unsettled(run).unlink(missing_ok=True)


def landings_of(run: RunFolder) -> list[Path]:
    """The record of each `apply` of this run since its last `undo`, oldest first."""
    return sorted(listing.parent for listing in _landings(run).glob("*/changes.json"))


def next_landing(run: RunFolder) -> Path:
    """Where the next `apply` keeps its record: where the last one did, if that was interrupted."""
    if is_unsettled(run) and (name := _unsettled(run).read_text()).isdigit():
        return _landings(run) / name
    last = max((int(landing.name) for landing in landings_of(run)), default=0)
    return _landings(run) / f"{last + 1:04}"


def mark_undone(run: RunFolder, passed_over: Iterable[str]) -> None:
    """For a job in the workspace. Its files alone could not tell an `undo` from the user's later edits."""
    files.write_private(run.path / "undone", json.dumps([*passed_over]))


def is_undone(run: RunFolder) -> bool:
    return (run.path / "undone").exists() and not landings_of(run)


def passed_over_by_undo(run: RunFolder) -> list[str]:
    paths: list[str] = json.loads((run.path / "undone").read_bytes())
    return paths


def checks_of(run: RunFolder) -> list[Path]:
    """What each `apply --verify` of this run saw change beside the run's files, oldest first."""
    return sorted(listing.parent for listing in (run.path / "checks").glob("*/changes.json"))


def next_check(run: RunFolder) -> Path:
    return files.make_folder(run.path / "checks" / f"{len(checks_of(run)) + 1:04}")


def _unsettled(run: RunFolder) -> Path:
    return run.path / "unsettled"


def _landings(run: RunFolder) -> Path:
    return run.path / "landings"

"""The set of secrets that a run, or a command on a job, masks."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..machine.terms import Posture
from ..masking.known import Secrets, knowing
from ..problem import Problem
from ..receipt.reader import header_of
from ..store.folders import RunFolder
from ..store.homes import homes
from ..store.runs import stored_run
from ..workspace.comparing.snapshot import has_snapshot, load_snapshot
from ..workspace.secret_search import SecretSearch
from ..workspace.versions import Vault


@contextmanager
def secrets_of_run(posture: Posture, earlier_run: str = "") -> Iterator[Secrets]:
    """A file that agy makes later adds its values, but a copy of it is not withheld, or agy could hide any file."""
    with knowing(_places(posture)) as secrets:
        search = _search(secrets, posture)
        secrets.learn(files=search.contents())
        if earlier := stored_run(earlier_run) if earlier_run else None:
            _recall(earlier, posture)
        yield secrets


@contextmanager
def secrets_of_job(folder: RunFolder) -> Iterator[Secrets]:
    """Those that its workspace has now, and those that its saved changes hold."""
    try:
        posture = header_of(folder).posture if folder.is_stored else None
    except Problem:  # Whoever reads the receipt next says what is wrong with it.
        posture = None
    with knowing(_places(posture) if posture else ()) as secrets:
        if posture:
            _search(secrets, posture)
            _recall(folder, posture)
        yield secrets


def _saved_changes_of(run: RunFolder) -> list[Path]:
    shelves = (run.shelf, run.late_shelf)
    places = [run.changes, *(place for shelf in shelves for place in (shelf.patch, shelf.turn, shelf.late))]
    return [place for place in places if (place / "changes.json").exists()]


def _places(posture: Posture) -> list[str]:
    return [posture.workspace, *posture.add_dirs, *map(str, homes())]


def _search(secrets: Secrets, posture: Posture) -> SecretSearch:
    search = SecretSearch(secrets)
    search.add_repository_of(Path(posture.workspace))
    if posture.add_dirs:
        search.look_again(*map(Path, posture.add_dirs))
    secrets.look_again = search.look_again
    return search


def _recall(folder: RunFolder, posture: Posture) -> None:
    from ..workspace.secret_notes import recall
    from .lineage import lineage_of

    with suppress(Problem):
        for run in lineage_of(folder).runs:
            for place in _saved_changes_of(run):
                recall(place, Path(posture.workspace))
            for snapshot in filter(has_snapshot, (run.changes, run.original)):  # of a run that was never compared
                _recall_snapshot(snapshot)


def _recall_snapshot(folder: Path) -> None:
    from ..workspace.comparing.ignored import IgnoredComparison
    from ..workspace.secret_notes import learn_kept

    with suppress(OSError, ValueError, TypeError):  # The comparison says what is wrong with it.
        learn_kept(IgnoredComparison(load_snapshot(folder), Vault(folder)).copies.items(), Vault(folder))

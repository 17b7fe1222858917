"""Making a run's folder, and finding one again."""

import errno
import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path

from .. import files
from ..machine.status import Status
from ..problem import Problem, invalid, unwritable
from .folders import RUN_ID, RunFolder
from .homes import homes, homes_for_writing, usual_home


@contextmanager
def new_run() -> Iterator[tuple[RunFolder, str]]:
    """A new run's folder, locked as live until the block ends; and why the usual home failed, if it did."""
    now = datetime.now(UTC)
    # The first digits after the second are its fraction, so that ids sort by time.
    run_id = f"{now:%Y%m%d-%H%M%S}-{now.microsecond * 256 // 10**6:02x}{os.urandom(3).hex()}"
    trouble, full = "", False
    for home in homes_for_writing():
        folder = RunFolder.within(home, run_id)
        with ExitStack() as held:
            try:
                files.make_folder(folder.path)
                held.callback(files.release, files.hold(folder.supervisor_lock))
                files.open_private(folder.readers_lock).close()
            except OSError as error:
                trouble = trouble or f"{home} cannot be written ({error.strerror})"
                full = full or error.errno == errno.ENOSPC
                continue
            yield folder, trouble
            return
    reason = f"{trouble}, nor can the temp directory."
    raise Problem(Status.ERROR, reason, "Ask the user to free some space.") if full else unwritable(reason)


def all_runs(prefix: str = "") -> Iterator[RunFolder]:
    """The stored runs whose ids start so, newest first."""
    stored = [
        (name, home)
        for home in homes()
        if os.path.isdir(home / "runs")
        for name in os.listdir(home / "runs")
        if name.startswith(prefix) and RUN_ID.fullmatch(name)
    ]
    return (RunFolder.within(home, name) for name, home in sorted(stored, reverse=True))


def stored_run(run_id: str) -> RunFolder | None:
    """The run with exactly that id, in whichever home holds it."""
    if not RUN_ID.fullmatch(run_id):
        return None
    folders = (RunFolder.within(home, run_id) for home in homes())
    return next((folder for folder in folders if folder.path.is_dir()), None)


def find_run(reference: str) -> RunFolder:
    """The run that an id, a receipt's path or a unique prefix of an id names."""
    if folder := stored_run(reference):
        return folder
    if os.path.isfile(reference):
        return RunFolder(Path(reference).resolve())
    matches = list(all_runs(reference)) if reference else []
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise invalid(f"{reference} matches {len(matches)} runs: {_sample(matches)}.", "Give the whole id.")
    newest = _sample(all_runs())
    known = f"the newest are {newest}" if newest else f"none is stored in {usual_home()}"
    raise invalid(f"No run or receipt matches '{reference}'; {known}.", "Give the run_id that the run printed.")


def _sample(folders: Iterable[RunFolder]) -> str:
    return ", ".join(folder.run_id for folder in islice(folders, 5))

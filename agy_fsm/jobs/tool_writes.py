"""Where agy's file tools wrote, and which of those places break no guard."""

import os
import tempfile
from collections.abc import Iterable
from pathlib import Path

from ..agy.host import state_folder
from ..isolation import copies
from ..machine.facts import Capability, Sign
from ..masking import MASK
from ..paths import real, typed
from ..receipt.history import History
from ..store.folders import RunFolder

_SYSTEM_TEMP = () if os.name == "nt" else ("/tmp", "/var/tmp")


def completed_writes(folder: RunFolder, history: History) -> list[Path]:
    """The real places of the files. Through a private view, agy names the original and writes the copy."""
    seen_at = history.seen_at or history.directory
    named = (Path(seen_at, typed(target)) for target in history.written if "\0" not in target)
    places = dict.fromkeys(_real_place(path, folder, history) for path in named)
    own_notes = real(state_folder() / "brain")  # agy keeps its plans and task lists there, in every mode.
    paths = [path for path in places if not path.is_relative_to(own_notes)]
    if not history.denials and history.run.evidence.signs.isdisjoint({Sign.DENIED, Sign.TOOL_DENIED}):
        return paths
    # agy may show a step that it refused as done, so here the disk must agree.
    began = folder.supervisor_lock.stat().st_mtime
    return [path for path in paths if os.path.exists(path) and path.stat().st_mtime >= began]


def are_all_named(history: History) -> bool:
    """Whether the steps tell each file that agy can have written. A name that looked like a secret was masked."""
    return not history.may_write_anywhere and not any(MASK in target for target in history.written)


def is_scratch(path: Path, guarded: Iterable[Path]) -> bool:
    """Whether it lies in agy's state or in a temp directory, and in none of the guarded folders."""
    guarded = list(guarded)
    if any(map(path.is_relative_to, guarded)):
        return False
    if any(path.is_relative_to(real(place)) for place in (state_folder(), Path(tempfile.gettempdir()))):
        return True
    # A model writes its notes to /tmp whatever TMPDIR says. But what shares a folder there with the work is no note.
    for temp in map(real, _SYSTEM_TEMP):
        if temp in path.parents:
            top = temp / path.relative_to(temp).parts[0]
            return not any(place.is_relative_to(top) for place in (*guarded, real(Path.home())))
    return False


def untouched_since(paths: Iterable[str], moment: float) -> list[str]:
    """Those of an earlier turn's writes that nobody has removed or put right."""
    return [path for path in paths if os.path.lexists(path) and os.lstat(path).st_mtime <= moment]


def root_of_original(folder: RunFolder, history: History) -> Path:
    """The folder of which an isolated run has a copy."""
    workspace = Path(history.run.terms.posture.workspace)
    depth = copies.prefix_of(Path(history.directory), folder.home).count("/")
    return workspace.parents[depth - 1] if depth else workspace


def _real_place(path: Path, folder: RunFolder, history: History) -> Path:
    copy = copies.copy_holding(Path(history.directory), folder.home)
    if Capability.RELOCATE not in history.can or copy is None:
        return real(path)
    original, copied = root_of_original(folder, history), copies.root_of(copy)

    def through_view(place: Path) -> Path:
        return copied / place.relative_to(original) if place.is_relative_to(original) else place

    # Links are followed in the copy, and one of them may lead back to the original's path.
    return through_view(real(through_view(Path(os.path.normpath(path)))))

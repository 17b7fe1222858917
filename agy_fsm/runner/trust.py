"""Whether agy would execute anything at start-up that the user has not trusted."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from ..agy import settings, startup
from ..machine.status import Status
from ..machine.terms import Posture
from ..problem import Problem
from ..text import listed

MOST_FILES_NAMED = 10


def check_trust(directories: Iterable[Path], posture: Posture, saved: settings.Saved) -> None:
    """Refuses start-up files that the user has not trusted. The directories are the posture's, or an isolated copy."""
    if posture.trust_workspace or posture.skip_permissions:
        return
    # A copy is trusted as its original is.
    places = {place: place if str(place) in posture.add_dirs else Path(posture.workspace) for place in directories}
    found = [str(file) for place, original in places.items() for file in _untrusted_files(place, original, saved)]
    if found := list(dict.fromkeys(found)):
        reason = f"At start-up agy would execute, unasked, what is in {listed(found, MOST_FILES_NAMED)}."
        advice = "Ask the user whether they trust what it runs; if so, add --trust-workspace."
        raise Problem(Status.WORKSPACE_UNTRUSTED, reason, advice)


def _untrusted_files(place: Path, original: Path, saved: settings.Saved) -> Iterator[Path]:
    """The user may trust the directory that agy is given, or the one above it that holds the files."""
    if not saved.trusts(original):
        for holder, known_as in zip(startup.searched_directories(place), (original, *original.parents), strict=False):
            yield from [] if saved.trusts(known_as) else startup.files_in(holder)

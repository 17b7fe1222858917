"""The roots of the store: the usual one, and the one in the temp directory for a sandbox that forbids it."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ..paths import real, typed
from ..problem import invalid, unwritable

SUBFOLDERS = ("runs", "jobs", "conversations", "copies", "live")


def usual_home() -> Path:
    if not (named := os.environ.get("AGY_FSM_HOME")):
        import platformdirs

        named = platformdirs.user_state_dir("agy-fsm", appauthor=False)
    return real(typed(str(named)))


def homes() -> list[Path]:
    """The roots that exist and are ours, which is where readers look."""
    return [home for home in _candidates() if os.path.isdir(home) and not _is_foreign(home)]


def homes_for_writing() -> Iterator[Path]:
    """The roots to try for a new run, best first. One that belongs to someone else is refused."""
    for home in _candidates():
        if _is_foreign(home):
            raise invalid(f"{home} belongs to another user.", "Set AGY_FSM_HOME to a folder of your own.")
        yield home


def writable_home() -> Path:
    """Where a new run would go, found without creating anything."""
    for home in homes_for_writing():
        nearest = next(filter(os.path.lexists, (home, *home.parents)))
        if nearest.is_dir() and os.access(nearest, os.W_OK):
            return home
    raise unwritable(f"Neither {usual_home()} nor the temp directory can be written.")


def own_folders() -> list[Path]:
    return [home / name for home in homes() for name in SUBFOLDERS]


def _candidates() -> list[Path]:
    found = [usual_home()]
    with suppress(FileNotFoundError):  # A read-only sandbox has no temp directory at all.
        name = "agy-fsm"
        if sys.platform != "win32":  # Windows' temp directory is per user already.
            name += f"-{os.getuid()}"
        found.append(real(tempfile.gettempdir()) / name)
    return list(dict.fromkeys(found))


def _is_foreign(home: Path) -> bool:
    """Whether another user owns it. A link counts: ours are resolved, so it was planted in the temp directory."""
    if sys.platform == "win32":
        return False
    return os.path.lexists(home) and (home.is_symlink() or home.stat().st_uid != os.geteuid())

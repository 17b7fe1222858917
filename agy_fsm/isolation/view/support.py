"""Getting a view from this machine's back end, and the reason where it has none."""

import os
import sys
from pathlib import Path

from ..policy import NoView, Policy, View

SWITCH = "AGY_FSM_NO_VIEW"


def open_view(policy: Policy, of_check: Policy, layers: Path) -> View:
    """`of_check` holds if the check gets a view of its own. Raises `NoView` or `OSError`."""
    if sys.platform == "linux" and not ruled_out():
        from .linux import LinuxView

        return LinuxView(policy, of_check, layers)
    raise NoView(ruled_out())


def why_no_view(confining: bool = False) -> str:
    """Tries a view on a scratch folder, and says why it failed. Empty if it worked."""
    if sys.platform == "linux" and not ruled_out():
        from .private import why_none_works

        return why_none_works(sealed=confining)
    return ruled_out()


def state(why_none: str) -> str:
    """The value of `view` in `doctor`."""
    return f"none: {why_none}" if why_none else "private"


def discarded_in(folder: Path) -> list[Path]:
    """What was written in a view that was never closed, as far as its layers lay on disk."""
    if sys.platform == "linux" and folder.is_dir():
        from .discarded import discarded_writes

        return discarded_writes(folder)
    return []


def ruled_out() -> str:
    """Why no view is even tried. Empty if one is."""
    if os.environ.get(SWITCH, "0") not in ("", "0"):
        return f"{SWITCH} is set"
    return "" if sys.platform == "linux" else "only Linux has one"

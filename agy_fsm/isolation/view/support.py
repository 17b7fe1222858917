"""Getting a view where the machine allows one, and the reason where it does not."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from .mounts import Access, Layout, Mount, NoView

SWITCH = "AGY_FSM_NO_VIEW"
PRIVATE = "private"


class View(Protocol):
    def wrap(self, argv: Sequence[str], cwd: Path) -> list[str]: ...

    def discarded(self) -> list[Path]: ...

    def close(self) -> None: ...


def ruled_out() -> str:
    """Why no view is even tried. Empty if one is."""
    if os.environ.get(SWITCH, "0") not in ("", "0"):
        return f"{SWITCH} is set"
    return "" if sys.platform == "linux" else "only Linux has one"


def open_view(layout: Layout, folder: Path, lasting: bool = False, over: Path | None = None) -> View:
    """Sets up a view whose layers lie in `folder`. Raises `NoView`."""
    if sys.platform == "linux" and not ruled_out():
        from .private import PrivateView

        return PrivateView(layout, folder, lasting, over)
    raise NoView(ruled_out())


def why_no_view() -> str:
    """Tries a view on a scratch folder, and says why it failed. Empty if it worked."""
    import tempfile

    if reason := ruled_out():
        return reason
    try:
        with tempfile.TemporaryDirectory(prefix="agy-fsm-probe-") as name:
            scratch = Path(name).resolve()
            (scratch / "workspace").mkdir()
            open_view(Layout((Mount.in_place(Access.LAYERED, scratch / "workspace"),)), scratch / "layers").close()
    except (NoView, OSError) as error:
        return str(error)
    return ""


def state(why_none: str) -> str:
    """The value of `view` in a receipt and in `doctor`."""
    return f"none: {why_none}" if why_none else PRIVATE


def discarded_in(folder: Path) -> list[Path]:
    """What was written in a view that was never closed, as far as its layers lay on disk."""
    if sys.platform == "linux" and folder.is_dir():
        from .discarded import discarded_writes

        return discarded_writes(folder)
    return []

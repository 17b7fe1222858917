"""Every verb of agy-fsm, as a function that returns a `Reply` or raises a `Problem`. Any thread may call them.

A verb's module is imported when the verb is first used, so that a command loads only its own work.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ..problem import Problem as Problem
    from ..request.values import Caller as Caller
    from ..runner.observer import Observer as Observer
    from .auditing import audit as audit
    from .delegating import run as run
    from .drawing import diagram as diagram
    from .examining import doctor as doctor
    from .exporting import export as export
    from .following import cancel as cancel
    from .following import glance as glance
    from .following import status as status
    from .following import wait as wait
    from .listing import list_runs as list_runs
    from .patches import apply as apply
    from .patches import diff as diff
    from .patches import undo as undo
    from .pruning import prune as prune
    from .reply import Reply as Reply
    from .resuming import resume as resume
    from .skill import install_skill as install_skill
    from .spending import usage as usage

_MODULES = {
    "..problem": ("Problem",),
    "..request.values": ("Caller",),
    "..runner.observer": ("Observer",),
    ".auditing": ("audit",),
    ".delegating": ("run",),
    ".drawing": ("diagram",),
    ".examining": ("doctor",),
    ".exporting": ("export",),
    ".following": ("cancel", "glance", "status", "wait"),
    ".listing": ("list_runs",),
    ".patches": ("apply", "diff", "undo"),
    ".pruning": ("prune",),
    ".reply": ("Reply",),
    ".resuming": ("resume",),
    ".skill": ("install_skill",),
    ".spending": ("usage",),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        for module, names in _MODULES.items():
            if name in names:
                return getattr(import_module(module, __name__), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

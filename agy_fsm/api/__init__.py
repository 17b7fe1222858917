"""Every verb of agy-fsm, as a function that returns a `Reply` or raises a `Problem`. Any thread may call them.

A verb's module is imported when the verb is first used, so that a command loads only its own work.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ..problem import Problem as Problem
    from ..request.values import Caller as Caller
    from ..runner.observer import Observer as Observer
    from .commands.apply import apply as apply
    from .commands.audit import audit as audit
    from .commands.delegate import delegate as delegate
    from .commands.diagram import diagram as diagram
    from .commands.diff import diff as diff
    from .commands.discard import discard as discard
    from .commands.doctor import doctor as doctor
    from .commands.export import export as export
    from .commands.list import list_runs as list_runs
    from .commands.prune import prune as prune
    from .commands.resume import resume as resume
    from .commands.review import review as review
    from .commands.run import run as run
    from .commands.skill import install_skill as install_skill
    from .commands.status import status as status
    from .commands.undo import undo as undo
    from .commands.usage import usage as usage
    from .commands.wait import cancel as cancel
    from .commands.wait import glance as glance
    from .commands.wait import wait as wait
    from .reply import Reply as Reply

_MODULES = {
    "..problem": ("Problem",),
    "..request.values": ("Caller",),
    "..runner.observer": ("Observer",),
    ".commands.audit": ("audit",),
    ".commands.run": ("run",),
    ".commands.review": ("review",),
    ".commands.delegate": ("delegate",),
    ".commands.diagram": ("diagram",),
    ".commands.doctor": ("doctor",),
    ".commands.export": ("export",),
    ".commands.wait": ("cancel", "glance", "wait"),
    ".commands.status": ("status",),
    ".commands.list": ("list_runs",),
    ".commands.apply": ("apply",),
    ".commands.diff": ("diff",),
    ".commands.discard": ("discard",),
    ".commands.undo": ("undo",),
    ".commands.prune": ("prune",),
    ".reply": ("Reply",),
    ".commands.resume": ("resume",),
    ".commands.skill": ("install_skill",),
    ".commands.usage": ("usage",),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        for module, names in _MODULES.items():
            if name in names:
                return getattr(import_module(module, __name__), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

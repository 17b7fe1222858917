"""The back end for Linux, where a mount namespace does all that a policy can ask."""

import sys
from contextlib import ExitStack
from itertools import count
from pathlib import Path

from ...machine.facts import Capability
from ..policy import Launch, Policy
from . import private
from .daemons import without_daemons
from .policies import layout_for, shielded

assert sys.platform == "linux"


class LinuxView:
    def __init__(self, policy: Policy, of_check: Policy, layers: Path) -> None:
        """Raises `NoView`. Writes that are discarded lie in `layers`, and in folders named after it."""
        self._policy, self._of_check, self._layers, self._checks = policy, of_check, layers, count(1)
        self.can = policy.wants
        self._held = ExitStack()
        self._agys = self._open(policy, layers)

    def for_agy(self, launch: Launch, seen_at: Path) -> Launch:
        return self._inside(self._agys, launch, seen_at)

    def for_check(self, launch: Launch, seen_at: Path) -> Launch:
        if Capability.DISCARD not in self.can:
            return self.for_agy(launch, seen_at)
        return self._inside(self._open(self._of_check, Path(f"{self._layers}-{next(self._checks)}")), launch, seen_at)

    def reach(self, path: Path) -> Path:
        return self._agys.reach(path)

    def save(self) -> None:
        self._agys.save()

    def discarded(self) -> list[Path]:
        written = self._agys.discarded(None if Capability.DISCARD in self.can else shielded(self._policy))
        moved = self._policy.relocation
        our_mount_points = {moved.original / name for name in moved.shown} if moved else set()
        return [path for path in written if path not in our_mount_points]

    def close(self) -> None:
        self._held.close()

    def _open(self, policy: Policy, layers: Path) -> private.PrivateView:
        """An isolated job's layers outlast the turn. A plan turn sees them, but writes to its own."""
        lasting = policy.relocation.layers if policy.relocation else None
        with ExitStack() as held:
            layout = layout_for(policy, held)
            if lasting and Capability.DISCARD not in self.can:
                view = private.PrivateView(layout, lasting, lasting=True)
            else:
                view = private.PrivateView(layout, layers, over=lasting)
            held.callback(view.close)
            self._held.push(held.pop_all())
        return view

    def _inside(self, view: private.PrivateView, launch: Launch, seen_at: Path) -> Launch:
        return Launch(view.wrap(launch.argv, seen_at), launch.cwd, without_daemons(launch.env, self._policy.exposed[0]))

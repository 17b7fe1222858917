"""The back end for Linux, where a mount namespace does all that a policy can ask."""

import sys
from contextlib import ExitStack
from itertools import count
from pathlib import Path

from ...machine.facts import Capability
from ..policy import Launch, Policy
from .daemons import without_daemons
from .policies import layout_for
from .private import PrivateView

assert sys.platform == "linux"


class LinuxView:
    def __init__(self, policy: Policy, layers: Path) -> None:
        """Raises `NoView`. Writes that are discarded lie in `layers`, and in folders named after it."""
        self._policy, self._layers, self._checks = policy, layers, count(1)
        self.can = policy.wants
        self._held = ExitStack()
        with self._held:
            self._layout = layout_for(policy, self._held)
            self._agys = self._open(layers)
            self._held = self._held.pop_all()

    def for_agy(self, launch: Launch, seen_at: Path) -> Launch:
        return self._inside(self._agys, launch, seen_at)

    def for_check(self, launch: Launch, seen_at: Path) -> Launch:
        if Capability.DISCARD not in self.can:
            return self.for_agy(launch, seen_at)
        return self._inside(self._open(Path(f"{self._layers}-{next(self._checks)}")), launch, seen_at)

    def discarded(self) -> list[Path]:
        return self._agys.discarded() if Capability.DISCARD in self.can else []

    def close(self) -> None:
        self._held.close()

    def _open(self, layers: Path) -> PrivateView:
        """An isolated job's layers outlast the turn. A plan turn sees them, but writes to its own."""
        lasting = self._policy.relocation.layers if self._policy.relocation else None
        if lasting and Capability.DISCARD not in self.can:
            view = PrivateView(self._layout, lasting, lasting=True)
        else:
            view = PrivateView(self._layout, layers, over=lasting)
        self._held.callback(view.close)
        return view

    def _inside(self, view: PrivateView, launch: Launch, seen_at: Path) -> Launch:
        return Launch(view.wrap(launch.argv, seen_at), launch.cwd, without_daemons(launch.env, self._policy.exposed[0]))

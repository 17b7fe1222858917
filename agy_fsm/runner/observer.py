"""How a front end follows a run that it has started."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..machine.events import Event
    from ..machine.step import Step
    from ..receipt.history import Summary
    from ..store.folders import RunFolder


class Observer:
    """Override what you need. No method may block."""

    def may_cancel(self, cancel: Callable[[str], None]) -> None:
        """Hands over the way to stop a run in this process, from any thread. Its argument says who asks."""

    def began(self, folder: RunFolder) -> None:
        """The run has its receipt, and `cancel` can reach it. agy has not been started."""

    def warned(self, warning: str) -> None:
        """Something that the user should know before agy starts."""

    def saw(self, event: Event, taken: Step, summary: Summary) -> None:
        """A transition of a run in this process has been recorded."""

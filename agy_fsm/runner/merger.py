"""Merges agy's text deltas, so that a receipt gains about one line a second however fast they come."""

from ..machine.events import Activity
from ..machine.facts import Usage

INTERVAL = 800  # milliseconds, which keeps the promise that text reaches the receipt within a second
MOST_HELD = 256 * 1024  # characters


class Merger:
    def __init__(self) -> None:
        self._texts: list[str] = []
        self._length = 0
        self._usage: Usage | None = None
        self._quiet_until = 0

    @property
    def due(self) -> int | None:
        """When what is held must be released."""
        if not self._texts:
            return None
        return 0 if self._length >= MOST_HELD else self._quiet_until

    def hold(self, event: Activity) -> None:
        if event.text or not self._texts:
            self._texts.append(event.text)
            self._length += len(event.text)
        if event.usage:
            self._usage = event.usage + (self._usage or Usage())

    def release(self, now: int) -> Activity | None:
        if not self._texts:
            return None
        merged = Activity("".join(self._texts), usage=self._usage)
        self._texts, self._length, self._usage, self._quiet_until = [], 0, None, now + INTERVAL
        return merged

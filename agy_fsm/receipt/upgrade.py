"""Folding a recorded line by today's rules, whichever format it was written in."""

from contextlib import suppress
from dataclasses import replace

from ..machine.events import Event, Passed
from ..machine.facts import Capability
from ..machine.step import step
from ..machine.terms import Posture
from .format import Damaged, Line
from .history import Summary


def fold(summary: Summary, line: Line, format: int) -> Event | None:
    """Adds the line to the summary, and returns its event. None for a kind that only another release knows."""
    with suppress(Damaged):
        event = line.event()
        if format < 3 and isinstance(event, Passed):
            event = _with_capabilities(event, str(line.fields.get("view", "")), summary.run.terms.posture)
        summary.add(event, step(summary.run, event).run)
        return event
    return None


def _with_capabilities(event: Passed, view: str, posture: Posture) -> Passed:
    """Formats 1 and 2 say `private`, or `none:` and why. A private view then did all that the posture asked."""
    if view != "private":
        return replace(event, no_view=view.removeprefix("none: "))
    asked = {
        Capability.CONFINE: posture.confine,
        Capability.DISCARD: posture.read_only,
        Capability.RELOCATE: posture.isolate,
    }
    return replace(event, can=frozenset(filter(asked.get, asked)))

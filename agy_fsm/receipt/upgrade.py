"""Folding a recorded line by today's rules, whichever format it was written in.

In formats 1 and 2, `probe` was one place, and nothing was recorded between the pause before a repair and its launch.
"""

from contextlib import suppress
from dataclasses import replace

from ..machine.events import Event, Passed
from ..machine.facts import Capability
from ..machine.places import Stage, State
from ..machine.run import Run
from ..machine.step import step
from ..machine.terms import Posture
from .format import Damaged, Line
from .history import Summary

FIRST_WITH_PROBE_STAGES = 3


def fold(summary: Summary, line: Line, format: int) -> Event | None:
    """Adds the line to the summary, and returns its event. None for a kind that only another release knows."""
    with suppress(Damaged):
        event = line.event()
        run = step(summary.run, event).run
        if format < FIRST_WITH_PROBE_STAGES:
            run = _past_the_stages(run, event.at)
            if isinstance(event, Passed):
                event = _with_capabilities(event, str(line.fields.get("view", "")), run.terms.posture)
        summary.add(event, run)
        return event
    return None


def _past_the_stages(run: Run, at: int) -> Run:
    if run.place is Stage.RETRUST:
        return step(run, Passed(at=at)).run
    return replace(run, place=Stage.BRIEF) if run.state is State.PROBE else run


def _with_capabilities(event: Passed, view: str, posture: Posture) -> Passed:
    """They say `private`, or `none:` and why. A private view then did just what an option asked for."""
    if view != "private":
        return replace(event, no_view=view.removeprefix("none: "))
    asked = {
        Capability.CONFINE: posture.confine,
        Capability.DISCARD: posture.read_only,
        Capability.RELOCATE: posture.isolate,
    }
    return replace(event, can=frozenset(filter(asked.get, asked)))

"""`make docs`: writes docs/job-machine.md and its picture from the job's live rule table."""

from agy_fsm.machine.job.events import JOB_EVENTS
from agy_fsm.machine.job.places import MEANINGS
from agy_fsm.machine.job.rules import JOB_IGNORED, JOB_RULES
from agy_fsm.report.job_diagram import job_drawing

from ..host import ROOT
from ..machine.job import invariants
from ..machine.job.walk import WORLDS
from .machine_page import draw, names, table, words

PAGE, PICTURE, DRAWING = ROOT / "docs/job-machine.md", ROOT / "docs/job-machine.svg", job_drawing()
TEMPLATE = """\
<!-- `make docs` writes this page from agy_fsm/machine/job. -->
# The job's machine

Everything that can become of a job's changes is on this page. [The run's machine](state-machine.md) ends when agy has
made them, and this one takes them through `apply`, `undo` and `discard`. The path of an `apply --verify` that passes is
green. `agy-fsm diagram --job RUN` marks the path that one job took.

![A job goes from unapplied through writing and checking to applied.](job-machine.svg)

A job's changes are *pieces*, each of which is one run's change of one file. A job that worked in a copy starts with no
piece applied, and one that worked in place with all of them. `at rest` is no place of its own: it stands for the place
that the pieces add up to. The jobs of one copy build on each other's files, so they share one machine.

## Places

`job_state` is one of the five places of rest. While a command is at work, it is `unfinished`.

{places}

## Events

{events}

## Rules

An event fires the first rule whose place, event and guard all fit. The transition is appended to the
[journal](receipts.md), and only then is its effect carried out. A command that no rule accepts is refused, and changes
nothing. Rules that stay where they are appear in this table, and not in the picture.

{rules}

## Ignored events

Every pair of a place and an event has a rule or is listed here. The table cannot be built otherwise.

{ignored}

## Invariants

Each is a function in `tests/machine/job/invariants.py`, and is checked twice. An exhaustive walk visits every
configuration of {worlds} small worlds ({world_names}) and tries every event at each. It also shows that every rule can
fire, and replays a journal for each rule. A hypothesis state machine does the same with more jobs, more paths and
arbitrary text. Both hold the machine against a model of the disk, which follows the effects.

{invariants}
"""


def rule_row(rule):
    does = " ".join(filter(None, [words(rule.note), rule.effect and f"Then {rule.effect}."]))
    target = names([rule.to]) if rule.to else "stays"
    return f"**{rule.name}**", names(rule.places), names([rule.event.kind()]), words(rule.guard), target, does


def page():
    ignored = [(names(places), names(e.kind() for e in events), why) for places, events, why in JOB_IGNORED]
    return TEMPLATE.format(
        places=table(["Place", "Meaning"], [(names([place]), meaning) for place, meaning in MEANINGS.items()]),
        events=table(["Event", "Meaning"], [(names([event.kind()]), words(event)) for event in JOB_EVENTS]),
        rules=table(["Rule", "At", "On", "If", "To", "And"], map(rule_row, JOB_RULES)),
        ignored=table(["At", "Events", "Because"], ignored),
        worlds=len(WORLDS),
        world_names="; ".join(WORLDS),
        invariants=table(["Invariant", "Checked by"], [(words(c), names([c.__name__])) for c in invariants.ALL]),
    )


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
    draw(DRAWING, PICTURE)

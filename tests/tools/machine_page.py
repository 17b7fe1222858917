"""`make docs`: writes docs/state-machine.md and its picture from the live rule table."""

import hashlib
import inspect
import re
import subprocess
import textwrap

from agy_fsm.machine import rules
from agy_fsm.machine.events import EVENTS
from agy_fsm.machine.places import MEANINGS, PLACES
from agy_fsm.machine.rules import ARRIVALS, DIGEST, IGNORED, RULES
from agy_fsm.machine.run import PROGRESS_INTERVAL
from agy_fsm.machine.status import VERDICTS, Status
from agy_fsm.machine.terms import Limits
from agy_fsm.report.diagram import run_drawing
from agy_fsm.report.drawing import dot, mermaid
from agy_fsm.text import go_duration

from ..host import ROOT
from ..machine import invariants
from ..machine.walk import WORLDS

PAGE, PICTURE = ROOT / "docs/state-machine.md", ROOT / "docs/state-machine.svg"
DRAWING = run_drawing()
ESCAPED_BAR = r"\|"
TEMPLATE = """\
<!-- `make docs` writes this page from agy_fsm/machine. -->
# The state machine

Everything that a run can do is on this page. Receipts name this behaviour as `{digest}`. The normal path is green,
and its rules are marked ▶. Rules that stay where they are appear in the table, not in the picture. A simpler picture,
of the eight states alone, is there [as an SVG](state-machine.svg).

```mermaid
{mermaid}```

## Places

A run is at one place: one of six states, or a stage of `probe` or `finalizing`. Arriving at a place starts
its timer and its effect. Two more timers run across places: the hard limit of `--wrapper-timeout` ({hard}) from the
first launch, and {progress} between reports of progress.

{places}

## Turns and flags

A turn is one launch of agy: for the task, for the one automatic retry, or for a round of `--repair`. All turns share
one posture, one `--timeout` and one `--max-tokens`. These flags hold across places:

```text
{flags}
```

## Events

{events}

## Rules

An event fires the first rule whose place, event and guard all fit. The transition is appended to the receipt, and then
its effects run. A `tick` or a `published` that no guard admits does nothing, and is not recorded.

{rules}

## Ignored events

Every pair of a place and an event has a rule or is listed here. The table cannot be built otherwise.

{ignored}

## The verdict

The first status that fits wins. A status also fits when a rule above stopped the run with it; a dash marks those that
arise in no other way.

{verdicts}

## Invariants

Each is a function in `tests/machine/invariants.py`, and is checked twice. An exhaustive walk visits every configuration
that {worlds} sets of terms can reach, with time abstracted to the order of the timers, and a fixed set of events. It
also shows that every rule can fire, replays the receipt of each ending, and cuts one receipt line of each rule at every
byte. A hypothesis state machine does the same with real times and arbitrary payloads.

{invariants}
"""


def table(headings, rows):
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join(f"| {' | '.join(cell.replace('|', ESCAPED_BAR) for cell in row)} |" for row in lines)


def words(documented):
    return " ".join(inspect.getdoc(documented).split()) if documented else ""


def names(values):
    return ", ".join(f"`{value}`" for value in values)


def place_row(place):
    limit, effect = ARRIVALS[place]
    if isinstance(limit, str):
        timer = f"`--{limit.replace('_', '-')}` ({go_duration(getattr(Limits(), limit))})"
    else:
        timer = go_duration(limit) if limit else ""
    return names([place]), MEANINGS[place], timer, effect or ""


def rule_row(rule):
    cause = names([rule.stops_as]) if isinstance(rule.stops_as, Status) else rule.stops_as and rule.stops_as.value
    does = [words(rule.note), cause and f"Stop as {cause}.", rule.effect and f"Also {rule.effect}."]
    target = names([rule.to]) if rule.to else "stays"
    return (
        f"**{rule.name}**",
        names(rule.places),
        names([rule.event.kind()]),
        words(rule.guard),
        target,
        " ".join(filter(None, does)),
    )


def page():
    checks = (*invariants.OF_A_TRANSITION, *invariants.OF_A_CONFIGURATION)
    checks += (*invariants.OF_A_RECEIPT, *invariants.OF_A_RECEIPT_LINE)
    ignored = [(names(places), names(e.kind() for e in events), why) for places, events, why in IGNORED]
    verdicts = [status for status in Status if status not in (Status.RUNNING, Status.ABANDONED)]
    return TEMPLATE.format(
        digest=DIGEST,
        mermaid=mermaid(run_drawing(stages=True)),
        hard=go_duration(Limits().wrapper_timeout),
        progress=go_duration(PROGRESS_INTERVAL),
        places=table(["Place", "Meaning", "Timer", "On arrival"], map(place_row, PLACES)),
        flags=textwrap.dedent(re.search(r"(?s)    cause .*?(?=\n\n)", rules.__doc__)[0]),
        events=table(["Event", "Meaning"], [(names([event.kind()]), words(event)) for event in EVENTS]),
        rules=table(["Rule", "At", "On", "If", "To", "And"], map(rule_row, RULES)),
        ignored=table(["At", "Events", "Because"], ignored),
        verdicts=table(["Status", "Evidence"], [(names([s]), words(VERDICTS.get(s)) or "-") for s in verdicts]),
        worlds=len(WORLDS),
        invariants=table(["Invariant", "Checked by"], [(words(check), names([check.__name__])) for check in checks]),
    )


def picture_stamp(drawing):
    """Graphviz's output differs between versions, so the picture carries a digest of its source instead."""
    return f"<!-- source {hashlib.sha256(dot(drawing).encode()).hexdigest()} -->\n"


def draw(drawing, file):
    file.write_text(subprocess.check_output(["dot", "-Tsvg"], input=dot(drawing), text=True) + picture_stamp(drawing))


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
    draw(DRAWING, PICTURE)

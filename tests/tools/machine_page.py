"""`make docs`: writes docs/state-machine.md and its picture from the live rule table."""

import hashlib
import inspect
import subprocess

from agy_fsm.agy.invocation import go_duration
from agy_fsm.machine.states import MEANINGS, Stage, State
from agy_fsm.machine.verdict import VERDICTS
from agy_fsm.records import diagram

from agy_fsm.machine import run
from agy_fsm.machine.events import EVENTS
from agy_fsm.machine.rules import IGNORED, RULES
from agy_fsm.machine.step import table_digest
from agy_fsm.machine.terms import Limits

from ..host import ROOT
from ..machine import invariants

PAGE, PICTURE = ROOT / "docs/state-machine.md", ROOT / "docs/state-machine.svg"
TEMPLATE = """\
<!-- `make docs` writes this page from agy_fsm/machine. -->
# The state machine

Everything that a run can do is on this page. Receipts name this rule table as `{digest}`. The normal path is green, and
its rules are marked ▶. Rules that stay in their state are in the table, not in the picture, which is also there
[as an SVG](state-machine.svg).

```mermaid
{mermaid}```

## States

{states}

`finalizing` carries its stage as data:

{stages}

## Events

{events}

## Rules

An event fires the first rule whose place, event and guard all fit. The transition is appended to the receipt, and then
its effects run. If a state has rules for an event and none fits, nothing happens and nothing is recorded.

{rules}

## Ignored events

{ignored}

## Timers

{timers}

## The verdict

The first status that fits wins. A status also fits when a rule above wound the run down with it; a dash marks those
that arise in no other way.

{verdicts}

## Invariants

Each is a function in [tests/machine/invariants.py](../tests/machine/invariants.py), and is checked twice.
[test_walk.py](../tests/machine/test_walk.py) visits every configuration that four sets of terms can reach, with time
abstracted to the order of the timers, and a fixed set of events. It also shows that every rule can fire, and cuts one
receipt line of each rule at every byte. [test_stateful.py](../tests/machine/test_stateful.py) is a hypothesis
`RuleBasedStateMachine`, with real times and arbitrary payloads.

{invariants}
"""


def table(headings, rows):
    return "\n".join(f"| {' | '.join(row)} |" for row in [headings, ["---"] * len(headings), *rows])


def words(documented):
    return " ".join(inspect.getdoc(documented).split())


def names(values):
    return ", ".join(f"`{value}`" for value in values)


def rule_row(rule):
    guard, target = words(rule.guard) if rule.guard else "", names([rule.target]) if rule.target else "stays"
    return f"**{rule.name}**", names(rule.places), names([rule.event.kind()]), guard, target, words(rule.action)


def timer_rows():
    limits = Limits()
    yield "`preflight` and `probe` together", go_duration(run.SETUP_LIMIT), ""
    yield "The hard limit, from the first launch", go_duration(limits.wrapper_timeout), "`--wrapper-timeout`"
    yield "Silence before the warning", go_duration(limits.idle_timeout), "`--idle-timeout`"
    yield "Silence after it", go_duration(limits.idle_grace), "`--idle-grace`"
    yield "Between reports of progress", go_duration(run.PROGRESS_INTERVAL), ""
    yield "The pause before the retry", go_duration(run.RETRY_PAUSE), ""
    for stage in Stage:
        limit = run.STAGE_LIMITS.get(stage, limits.verify_timeout)
        yield f"Stage `{stage}`", go_duration(limit), "" if stage in run.STAGE_LIMITS else "`--verify-timeout`"


def page():
    checks = (*invariants.OF_A_TRANSITION, *invariants.OF_A_CONFIGURATION, *invariants.OF_A_RECEIPT_LINE)
    ignored = [(names(states), names(e.kind() for e in events), why) for states, (events, why) in IGNORED.items()]
    verdicts = [(names([status]), words(fits) if fits else "-") for status, fits in VERDICTS.items()]
    return TEMPLATE.format(
        digest=table_digest(),
        mermaid=diagram.mermaid(),
        states=table(["State", "Meaning"], [(names([state]), MEANINGS[state]) for state in State]),
        stages=table(["Stage", "Meaning"], [(names([stage]), MEANINGS[stage]) for stage in Stage]),
        events=table(["Event", "Meaning"], [(names([event.kind()]), words(event)) for event in EVENTS]),
        rules=table(["Rule", "In", "On", "If", "To", "Effects"], map(rule_row, RULES)),
        ignored=table(["In", "Events", "Because"], ignored),
        timers=table(["Timer", "Default", "Option"], timer_rows()),
        verdicts=table(["Status", "Evidence"], verdicts),
        invariants=table(["Invariant", "Checked by"], [(words(check), names([check.__name__])) for check in checks]),
    )


def picture_stamp():
    """Graphviz's output differs between versions, so the picture carries a digest of its source instead."""
    return f"<!-- source {hashlib.sha256(diagram.dot().encode()).hexdigest()} -->\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
    PICTURE.write_text(subprocess.check_output(["dot", "-Tsvg"], input=diagram.dot(), text=True) + picture_stamp())

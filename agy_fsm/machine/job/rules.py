"""The job's rule table: all that can become of its changes.

A job's changes are *pieces*: one run's change of one file. A piece is waiting, or has landed in the workspace, or was
dropped. A job that works in a copy starts with all of them waiting, and one that works in place with all landed. Its
usual life is

    unapplied -> writing -> checking -> applied -> undoing -> unapplied -> discarding -> discarded

An event fires the first rule whose place, kind of event and guard all fit. Then, as in the run's table:

1. The rule's `note` writes what the event showed into the job's memory.
2. The job goes `to` the rule's place. `REST` stands for the place of rest that its pieces add up to.
3. The transition is appended to the journal, and only then is its `effect` carried out. What comes of that returns as
   the next event.

A command that no rule accepts is refused, and changes nothing.

Stopping half-way
-----------------
Files are written only on a `planned` event, which lists them. So a command that dies before that has changed nothing.
One that dies after it leaves the job `unfinished`, as whoever reads the journal next finds by its lock. From there
`apply` finishes the work and `undo` takes it out, whichever of them was stopped.
"""

from collections.abc import Callable
from enum import StrEnum
from typing import Any, NamedTuple

from ..table import Ignored
from . import actions as do
from . import guards as when
from .events import (
    JOB_EVENTS,
    Adopted,
    Apply,
    Checked,
    Discard,
    Done,
    JobEvent,
    Obstructed,
    Orphaned,
    Planned,
    Undo,
    Worked,
)
from .memory import JobMemory
from .places import SETTLED, WORKING, JobPlace


class JobEffect(StrEnum):
    PLAN = "work out and store what each file must become"
    WRITE = "write the files"
    CHECK = "run the `--verify` command"
    PLAN_ROLLBACK = "work out and store how to put the files back"
    REMOVE = "remove the copy and the kept files"


class Rest(StrEnum):
    WHERE_THE_PIECES_ARE = "at rest"


class JobRule(NamedTuple):
    name: str
    places: tuple[JobPlace, ...]
    event: type[JobEvent]
    guard: Callable[[JobMemory, Any], bool] | None = None
    to: JobPlace | Rest | None = None  # None: the job stays
    note: Callable[[JobMemory, Any], JobMemory] | None = None
    effect: JobEffect | None = None


UNAPPLIED, PARTLY_APPLIED, APPLIED = JobPlace.UNAPPLIED, JobPlace.PARTLY_APPLIED, JobPlace.APPLIED
WRITING, CHECKING, ROLLING_BACK, UNDOING = JobPlace.WRITING, JobPlace.CHECKING, JobPlace.ROLLING_BACK, JobPlace.UNDOING
UNFINISHED, DISCARDING, DISCARDED = JobPlace.UNFINISHED, JobPlace.DISCARDING, JobPlace.DISCARDED
REST = Rest.WHERE_THE_PIECES_ARE

MOVING = (WRITING, UNDOING)

# fmt: off
JOB_RULES = (
    # What agy did
    JobRule("work",          (*SETTLED, UNFINISHED), Worked, to=REST, note=do.note_run),
    JobRule("adopt",         SETTLED,         Adopted,    to=REST, note=do.note_adopted),

    # apply
    JobRule("apply",         SETTLED,         Apply,      when.not_discarded, WRITING, do.begin, JobEffect.PLAN),
    JobRule("apply-again",   (UNFINISHED,),   Apply,      when.covers_the_unfinished, WRITING, do.begin, JobEffect.PLAN),
    JobRule("write",         MOVING,          Planned,    when.not_planned, note=do.note_plan, effect=JobEffect.WRITE),
    JobRule("check",         (WRITING,),      Done,       when.has_check, CHECKING, effect=JobEffect.CHECK),
    JobRule("land",          (WRITING,),      Done,       when.planned, REST, do.land),
    JobRule("pass",          (CHECKING,),     Checked,    when.passed, REST, do.land),
    JobRule("roll-back",     (CHECKING,),     Checked,    to=ROLLING_BACK, effect=JobEffect.PLAN_ROLLBACK),
    JobRule("write-back",    (ROLLING_BACK,), Planned,    note=do.note_rollback, effect=JobEffect.WRITE),
    JobRule("rolled-back",   (ROLLING_BACK,), Done,       when.rollback_planned, REST, do.forget_apply),

    # undo
    JobRule("undo",          SETTLED,         Undo,       when.not_discarded, UNDOING, do.begin, JobEffect.PLAN),
    JobRule("undo-again",    (UNFINISHED,),   Undo,       when.covers_the_unfinished, UNDOING, do.begin, JobEffect.PLAN),
    JobRule("undone",        (UNDOING,),      Done,       when.planned, REST, do.take_back),

    # When either stops
    JobRule("refuse",        MOVING,          Obstructed, when.nothing_written, REST),
    JobRule("stall",         (*MOVING, CHECKING, ROLLING_BACK), Obstructed, to=UNFINISHED, note=do.doubt),
    JobRule("die-early",     MOVING,          Orphaned,   when.not_planned, REST),
    JobRule("die",           (*MOVING, CHECKING, ROLLING_BACK), Orphaned, to=UNFINISHED, note=do.doubt),

    # discard
    JobRule("discard",       (UNAPPLIED, PARTLY_APPLIED), Discard, when.discardable, DISCARDING, do.drop, JobEffect.REMOVE),
    JobRule("discard-copy",  (APPLIED, PARTLY_APPLIED), Discard, when.leaves_only_the_copy, DISCARDING, do.drop, JobEffect.REMOVE),
    JobRule("discard-again", (DISCARDING,),   Discard,    when.same_command, effect=JobEffect.REMOVE),
    JobRule("discarded",     (DISCARDING,),   Done,       to=REST),
)
# fmt: on

_AT_REST = (*SETTLED, UNFINISHED)

JOB_IGNORED = (
    Ignored(_AT_REST, (Planned, Done, Checked, Obstructed, Orphaned), "no command is at work"),
    Ignored(WORKING, (Worked, Adopted, Apply, Undo), "one command at a time has the journal"),
    Ignored((*MOVING, CHECKING, ROLLING_BACK), (Discard,), "one command at a time has the journal"),
    Ignored((UNFINISHED,), (Discard,), "the kept files are needed to finish"),
    Ignored((UNFINISHED,), (Adopted,), "a store is adopted once, before any command"),
    Ignored((*MOVING, ROLLING_BACK, DISCARDING), (Checked,), "no check is awaited"),
    Ignored((CHECKING,), (Planned, Done), "the files are written, and only the check is awaited"),
    Ignored((DISCARDING,), (Planned, Obstructed, Orphaned), "nothing brings the job back, so only a repeat ends this"),
    Ignored((DISCARDED,), JOB_EVENTS, "nothing leaves `discarded`"),
)

"""A job's life so far, with a simple oracle of its own: where each piece really is on the disk."""

from typing import NamedTuple

from agy_fsm.machine.job.events import Adopted, Apply, Discard, Done, Obstructed, Planned, Undo, Worked
from agy_fsm.machine.job.memory import JobMemory, pieces_in
from agy_fsm.machine.job.places import SETTLED
from agy_fsm.machine.job.rules import JobEffect
from agy_fsm.machine.job.step import step_job
from agy_fsm.receipt.journal import Actor, Entry, Journal

ACTOR = Actor("2026-01-02T03:04:05.678+00:00", "ada", "a host")


class Disk(NamedTuple):
    inside: frozenset = frozenset()  # the pieces that are surely in the workspace
    unsure: frozenset = frozenset()

    def with_(self, pieces, as_on):
        """With these pieces as they are on the other disk."""
        return Disk(self.inside - pieces | as_on.inside & pieces, self.unsure - pieces | as_on.unsure & pieces)


class Oracle(NamedTuple):
    """It follows the effects and what came of them. The memory tells it only which pieces there are, and are meant."""

    disk: Disk = Disk()
    given_up: frozenset = frozenset()
    writing: tuple[Disk, Disk] | None = None  # the disk if this write is taken back, and if it ends well
    before_apply: Disk = Disk()  # what a rollback brings back: `apply` goes on from those that were stopped
    rolling_back: bool = False
    check_code: int | None = None

    def after(self, event, effect, before, memory):
        me, chosen = self, memory.chosen
        match event:
            case Worked(isolated=False):
                me = Oracle(Disk(memory.pieces), before_apply=Disk(memory.pieces))
            case Worked():
                me = me._replace(disk=me.disk.with_(before.pieces - memory.pieces, Disk()))
            case Adopted():
                unsure = pieces_in(event.half_done)
                disk = Disk(pieces_in(*event.landings) - unsure, unsure)
                me = me._replace(disk=disk, before_apply=disk)
            case Apply() | Undo():
                me = me._replace(rolling_back=False, check_code=None)
            case Discard():
                me = me._replace(given_up=me.given_up | memory.own(event.job) - me.disk.inside)
            case Done() if me.writing:
                me = me._replace(disk=me.writing[1])
            case Obstructed(half_way=False) if me.writing:
                me = me._replace(disk=me.writing[0])
        me = me._replace(writing=None, check_code=getattr(event, "code", me.check_code))
        if effect is JobEffect.PLAN_ROLLBACK:
            me = me._replace(rolling_back=True)
        if effect is JobEffect.WRITE:
            goal = me.before_apply if me.rolling_back else Disk(chosen)
            if isinstance(memory.command, Undo) and isinstance(event, Planned):
                # What `undo` passes over is named, and counts as applied if it ever may have been.
                left = me.disk.inside | me.disk.unsure & pieces_in(*memory.maybe_landings)
                goal = Disk(frozenset(piece for piece in left if piece[1] in event.passed_over))
            unsure = me.disk.with_(chosen, Disk(unsure=chosen))
            me = me._replace(disk=unsure, writing=(me.disk, me.disk.with_(chosen, goal)))
        if memory.place in SETTLED:
            return Oracle(me.disk, me.given_up, before_apply=me.disk, check_code=me.check_code)
        if self.writing and isinstance(memory.command, Undo) and getattr(event, "half_way", True):
            return me._replace(before_apply=me.before_apply.with_(chosen, me.disk))
        return me


class Life(NamedTuple):
    memory: JobMemory = JobMemory()
    oracle: Oracle = Oracle()
    event: object = None
    rule: object = None
    before: "Life | None" = None

    def then(self, *events):
        """The same life, if no rule accepts the event."""
        life = self
        for event in events:
            memory, rule = step_job(life.memory, event)
            if rule is None:
                assert memory == life.memory, "an event that is not accepted changes nothing"
            else:
                life = Life(memory, life.oracle.after(event, rule.effect, life.memory, memory), event, rule, life)
        return life

    @property
    def jobs(self):
        return sorted({job for _, job in self.memory.runs})

    @property
    def entries(self):
        """As a journal has them, without the cost of writing its lines."""
        if not self.before:
            return []
        return [
            *self.before.entries,
            Entry(ACTOR, self.before.memory.place, self.memory.place, self.rule, self.event, b"", ""),
        ]

    def events(self):
        return [entry.event for entry in self.entries]

    def journal(self):
        journal = Journal()
        for event in self.events():
            journal.add(event, ACTOR)
        return journal

    def __repr__(self):
        return "\n".join(map(repr, self.events()))

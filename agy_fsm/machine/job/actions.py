"""What a rule notes in the job's memory. Each docstring is the action's text in the auditors' table."""

from dataclasses import replace

from .events import NO_FILE, Adopted, Apply, Checked, Discard, JobEvent, Planned, Transfer, Undo, Worked
from .memory import JobMemory, Pieces
from .places import JobPlace


def note_run(memory: JobMemory, event: Worked) -> JobMemory:
    """Note the run's changes: as waiting if it worked in a copy, and otherwise as applied."""
    runs, pieces = (*memory.runs, (event.run, event.job)), frozenset((event.run, path) for path in event.paths)
    if not event.isolated:
        pieces = pieces or frozenset({(event.run, NO_FILE)})
        return JobMemory(memory.place, runs=runs, pieces=pieces, landings=(Transfer(event.job, pieces),))
    own = memory.own(event.job)
    if not pieces and not own:
        pieces = frozenset({(event.run, NO_FILE)})
    elif pieces:
        needless = frozenset(piece for piece in own - memory.doubtful if piece[1] == NO_FILE)
        memory = replace(_taken_out(memory, needless), pieces=memory.pieces - needless)
    return replace(memory, isolated=True, runs=runs, pieces=memory.pieces | pieces)


def note_adopted(memory: JobMemory, event: Adopted) -> JobMemory:
    """Take that for what is in the workspace."""
    return replace(memory, landings=event.landings, half_undone=event.half_done)


def begin(memory: JobMemory, event: Apply | Undo) -> JobMemory:
    """Note the command, and the changes that it is about."""
    return replace(memory, command=event, chosen=memory.choice(event), plan=None, rollback=None)


def drop(memory: JobMemory, event: Discard) -> JobMemory:
    """Give up all of the job that is not applied."""
    chosen = memory.own(event.job) & memory.waiting
    return replace(memory, command=event, chosen=chosen, plan=None, dropped=memory.dropped | chosen)


def note_plan(memory: JobMemory, event: Planned) -> JobMemory:
    """Note the plan."""
    return replace(memory, plan=event)


def note_rollback(memory: JobMemory, event: Planned) -> JobMemory:
    """Note the plan for putting the files back."""
    return replace(memory, rollback=event)


def land(memory: JobMemory, event: JobEvent) -> JobMemory:
    """Count the changes as applied."""
    landing = replace(_transfer(memory), rewrites=event.rewrites if isinstance(event, Checked) else "")
    return replace(memory, landings=(*memory.landings, landing), half_applied=None, half_undone=None)


def forget_apply(memory: JobMemory, event: JobEvent) -> JobMemory:
    """Count this `apply`, and any that it went on from, as not made."""
    return replace(memory, half_applied=None)


def take_back(memory: JobMemory, event: JobEvent) -> JobMemory:
    """Count the changes as not applied, apart from those that could not be restored."""
    assert memory.plan
    left = set(memory.plan.passed_over)
    memory = replace(memory, landings=memory.maybe_landings, half_applied=None, half_undone=None)
    return _taken_out(memory, frozenset(piece for piece in memory.chosen if piece[1] not in left))


def doubt(memory: JobMemory, event: JobEvent) -> JobMemory:
    """Note that each of the command's files may have been written or not."""
    if memory.place is JobPlace.UNDOING:
        return replace(memory, half_undone=_transfer(memory))
    return replace(memory, half_applied=_transfer(memory))


def _transfer(memory: JobMemory) -> Transfer:
    assert memory.command
    assert memory.plan
    return Transfer(memory.command.job, memory.chosen, memory.plan.record)


def _taken_out(memory: JobMemory, pieces: Pieces) -> JobMemory:
    rest = (replace(landing, pieces=landing.pieces - pieces) for landing in memory.landings)
    return replace(memory, landings=tuple(landing for landing in rest if landing.pieces))

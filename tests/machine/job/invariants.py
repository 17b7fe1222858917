"""What holds of every job. Each takes a life at its latest transition; its docstring is on the auditors' page."""

from agy_fsm.machine.job.events import Apply, Checked, Discard, Done, Orphaned, Planned, Undo
from agy_fsm.machine.job.places import SETTLED, WORKING, JobPlace
from agy_fsm.machine.job.rules import JobEffect
from agy_fsm.receipt.journal import Journal
from agy_fsm.receipt.operations import effective_operations_in

AT_REST = (*SETTLED, JobPlace.DISCARDED)
MOST_EFFECTS = 3  # of a command that goes well
GOES_WELL = {
    JobEffect.PLAN: lambda job: Planned(job, "record"),
    JobEffect.WRITE: Done,
    JobEffect.CHECK: lambda job: Checked(job, 0),
    JobEffect.REMOVE: Done,
}


def carried_out(life, command):
    """The life once the command has gone well, or None if it is refused."""
    if (after := life.then(command)) is life:
        return None
    for _ in range(MOST_EFFECTS):
        if after.rule.effect:
            after = after.then(GOES_WELL[after.rule.effect](command.job))
    return after


def writes_are_planned(life):
    """Files are written only on a `planned` event, which lists them, and so only after it is in the journal."""
    assert (life.rule.effect is JobEffect.WRITE) == isinstance(life.event, Planned)


def commands_keep_to_their_files(life):
    """`apply` and `undo` move only the paths that they were given, nothing of a later job, and nothing that was
    discarded."""
    if isinstance(command := life.event, Apply | Undo):
        chosen = life.memory.chosen
        assert not command.paths or {path for _, path in chosen} <= set(command.paths)
        assert all(run <= life.memory.last_run(command.job) for run, _ in chosen)
        assert not chosen & life.oracle.given_up


def one_command_at_a_time(life):
    """No command begins while another is at work. Only a `discard` that was stopped can be repeated."""
    if isinstance(life.event, Apply | Undo | Discard) and life.before.memory.place in WORKING:
        assert life.event == life.before.memory.command == Discard(life.event.job)


def nothing_lands_unchecked(life):
    """An `apply --verify` counts as made only once its check has passed."""
    command = life.memory.command
    if isinstance(command, Apply) and command.check and len(life.memory.landings) > len(life.before.memory.landings):
        assert life.oracle.check_code == 0 or life.before.memory.place not in WORKING


def discard_takes_nothing_wanted(life):
    """`discard` gives up nothing that is or may be in the workspace, and nothing that a waiting job builds on."""
    if life.rule.effect is JobEffect.REMOVE:
        memory, (inside, unsure) = life.memory, life.oracle.disk
        assert not unsure
        assert not memory.dropped & inside
        assert all(run <= memory.last_run(life.event.job) for run, _ in memory.waiting)


def job_state_is_true(life):
    """A job is `unfinished` whenever a file may have its change or not. Otherwise it is `applied` only if all its
    changes are in the workspace, `unapplied` or `discarded` only if none is, and the pieces are where the disk has
    them."""
    memory, (inside, unsure) = life.memory, life.oracle.disk
    if memory.place not in AT_REST:
        assert {memory.state(job) for job in life.jobs} == {JobPlace.UNFINISHED}
        return
    assert (memory.landed, memory.dropped, unsure) == (inside, life.oracle.given_up, frozenset())
    assert (memory.place is JobPlace.APPLIED) == (inside == memory.pieces)
    assert memory.half_applied is memory.half_undone is None
    for job in life.jobs:
        own, state = memory.own(job), memory.state(job)
        if state is JobPlace.APPLIED:
            assert own <= inside
        elif state is JobPlace.PARTLY_APPLIED:  # A job comes with the earlier ones that it builds on.
            with_earlier = {piece for piece in memory.pieces if piece[0] <= memory.last_run(job)}
            assert set() < with_earlier & inside < with_earlier
        else:
            assert not own & inside
            assert (state is JobPlace.DISCARDED) == (own <= life.oracle.given_up)


def a_death_is_noticed(life):
    """Whenever a command dies, the job comes to rest or is `unfinished`, or waits for `discard` to be repeated."""
    if life.memory.place in WORKING:
        after = life.then(Orphaned(life.memory.command.job))
        assert after.memory.place not in WORKING or isinstance(life.memory.command, Discard)


def next_finishes(life):
    """Every unfinished job is finished by the command that `next` names."""
    if life.memory.place in (JobPlace.UNFINISHED, JobPlace.DISCARDING):
        finished = carried_out(life, effective_operations_in(life)[-1].sequel)
        assert finished
        assert finished.memory.place in AT_REST


def undo_takes_it_out(life):
    """`undo` takes out all of a job, also when an `apply` or an `undo` of it has stopped half-way."""
    memory = life.memory
    if memory.place is JobPlace.UNFINISHED:
        jobs = [(memory.half_applied or memory.half_undone).job]
    else:
        jobs = [job for job in life.jobs if memory.place in SETTLED and memory.state(job) is not JobPlace.DISCARDED]
    for job in jobs:
        undone = carried_out(life, Undo(job))
        assert undone
        assert undone.memory.state(job) in (JobPlace.UNAPPLIED, JobPlace.DISCARDED)


def the_journal_replays(life):
    """The journal has one line for each transition, and its replay equals the live job."""
    replayed = Journal.read(life.journal().text())
    assert (replayed.damage, replayed.memory) == (None, life.memory)
    assert [entry.event for entry in replayed.entries] == life.events()


OF_A_TRANSITION = (
    writes_are_planned,
    commands_keep_to_their_files,
    one_command_at_a_time,
    nothing_lands_unchecked,
    discard_takes_nothing_wanted,
    next_finishes,
)
OF_A_CONFIGURATION = (job_state_is_true, a_death_is_noticed, undo_takes_it_out)
OF_A_JOURNAL = (the_journal_replays,)
ALL = (*OF_A_TRANSITION, *OF_A_CONFIGURATION, *OF_A_JOURNAL)

"""The conditions of the job's rules. Each docstring is the guard's text in the auditors' table."""

from .events import Apply, Checked, Discard, JobEvent, Obstructed, Undo
from .memory import JobMemory
from .places import JobPlace


def not_discarded(memory: JobMemory, event: Apply | Undo) -> bool:
    """the job is not discarded"""
    return memory.state(event.job) is not JobPlace.DISCARDED


def covers_the_unfinished(memory: JobMemory, event: Apply | Undo) -> bool:
    """it is for the job whose command stopped half-way, and for all of that command's files"""
    jobs = {transfer.job for transfer in (memory.half_applied, memory.half_undone) if transfer}
    return jobs == {event.job} and memory.doubtful <= memory.choice(event)


def discardable(memory: JobMemory, event: Discard) -> bool:
    """some of the job is not applied, and no later job that builds on it is waiting"""
    own = memory.own(event.job) & memory.waiting
    return bool(own) and not builds_on(memory, own)


def same_command(memory: JobMemory, event: Discard) -> bool:
    """it repeats the `discard` that was stopped"""
    return event == memory.command


def has_check(memory: JobMemory, event: JobEvent) -> bool:
    """the plan was recorded, and `--verify` was given"""
    return planned(memory, event) and isinstance(memory.command, Apply) and bool(memory.command.check)


def passed(memory: JobMemory, event: Checked) -> bool:
    """the command exited 0 of its own accord"""
    return event.code == 0


def nothing_written(memory: JobMemory, event: Obstructed) -> bool:
    """every file is as the command found it"""
    return not (event.half_way and memory.plan)


def planned(memory: JobMemory, event: JobEvent) -> bool:
    """the plan was recorded"""
    return memory.plan is not None


def not_planned(memory: JobMemory, event: JobEvent) -> bool:
    """no plan was recorded, so no file was written"""
    return memory.plan is None


def rollback_planned(memory: JobMemory, event: JobEvent) -> bool:
    """the plan for putting the files back was recorded"""
    return memory.rollback is not None


def leaves_only_the_copy(memory: JobMemory, event: Discard) -> bool:
    """the job worked in a copy, and nothing in that is waiting to be applied"""
    return memory.isolated and not memory.waiting


def builds_on(memory: JobMemory, pieces: frozenset[tuple[str, str]]) -> str:
    """The latest other run whose waiting work was made on top of these pieces; empty if there is none."""
    first = min(run for run, _ in pieces)
    return max((run for run, _ in memory.waiting - pieces if run > first), default="")

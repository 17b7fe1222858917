"""The job's machine as a picture, drawn from the live rule table."""

from collections.abc import Iterable, Iterator

from ..machine.job.places import JobPlace
from ..machine.job.rules import JOB_RULES, REST
from ..receipt.journal import Entry
from .drawing import Drawing, Move

# The places for which `REST` stands, and what decides between them.
PLACES_OF_REST = {
    JobPlace.UNAPPLIED: "none applied",
    JobPlace.PARTLY_APPLIED: "some applied",
    JobPlace.APPLIED: "all applied",
    JobPlace.UNFINISHED: "still in doubt",
    JobPlace.DISCARDED: "all given up",
}
_NORMAL_PATH = (
    Move(JobPlace.UNAPPLIED, JobPlace.WRITING, "apply"),
    Move(JobPlace.WRITING, JobPlace.CHECKING, "check"),
    Move(JobPlace.CHECKING, REST, "pass"),
    Move(REST, JobPlace.APPLIED, PLACES_OF_REST[JobPlace.APPLIED]),
)


def job_drawing(journal: Iterable[Entry] | None = None) -> Drawing:
    """Marks the transitions of a journal; or without one, the normal path."""
    moves = [Move(place, rule.to or place, rule.name) for rule in JOB_RULES for place in rule.places]
    moves += [Move(REST, place, words) for place, words in PLACES_OF_REST.items()]
    *places, end = JobPlace
    return Drawing([*places, REST, end], moves, _NORMAL_PATH, None if journal is None else set(_moves_in(journal)))


def _moves_in(journal: Iterable[Entry]) -> Iterator[Move]:
    for entry in journal:
        yield Move(entry.source, entry.rule.to or entry.source, entry.rule.name)
        if entry.rule.to is REST:
            yield Move(REST, entry.target, PLACES_OF_REST[entry.target])

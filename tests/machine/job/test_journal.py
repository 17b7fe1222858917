"""The journal's round trip: what an editor or a crash does to it is harmless, and any other change is caught."""

import codecs
from itertools import combinations

import pytest

from agy_fsm.machine.job.events import JOB_EVENTS
from agy_fsm.receipt.journal import HEAD, Journal

from .examples import JOURNAL, LONG_LIFE

LINES = JOURNAL.splitlines(keepends=True)
TRANSITIONS = range(len(HEAD), len(LINES))


def damaged_row(lines):
    damage = Journal.read(b"".join(lines)).damage
    return damage and damage.row


@pytest.mark.parametrize("saved", [JOURNAL, JOURNAL.replace(b"\n", b"\r\n"), codecs.BOM_UTF8 + JOURNAL + b"\n"])
def test_it_reads_the_same_however_an_editor_saves_it(saved):
    journal = Journal.read(saved)

    assert (journal.damage, journal.memory, journal.text()) == (None, LONG_LIFE.memory, JOURNAL)
    assert {type(entry.event) for entry in journal.entries} == set(JOB_EVENTS)


def test_an_edit_to_any_byte_is_caught_at_its_line():
    """The first lines stand for all, since each edit costs a replay up to it. `make fuzz` edits the others."""
    lines = LINES[: len(HEAD) + 4]
    for row, line in enumerate(lines):
        for at in range(len(line) - 1):
            for other in (bytes([line[at] ^ 1]), b"", b"0" + line[at : at + 1]):
                assert damaged_row([*lines[:row], line[:at] + other + line[at + 1 :]]) == row + 1, (line, at, other)


def test_a_lost_repeated_joined_or_swapped_line_is_caught():
    for row in TRANSITIONS:
        assert damaged_row([*LINES[: row + 1], *LINES[row:]]) == row + 2
    for row in TRANSITIONS[:-1]:  # Only the digest that is kept beside the journal tells of a lost end.
        assert damaged_row([*LINES[:row], *LINES[row + 1 :]]) == row + 1
        assert damaged_row([*LINES[:row], LINES[row].rstrip(), *LINES[row + 1 :]]) == row + 1
    for one, other in combinations(TRANSITIONS, 2):
        swapped = [*LINES]
        swapped[one], swapped[other] = LINES[other], LINES[one]
        assert damaged_row(swapped) == one + 1


def test_a_journal_cut_at_any_byte_is_an_earlier_one():
    for cut in range(len(b"".join(LINES[: len(HEAD) + 3]))):
        journal = Journal.read(JOURNAL[:cut])

        whole_lines = max(0, JOURNAL[:cut].count(b"\n") - len(HEAD))
        assert (journal.damage, [entry.event for entry in journal.entries]) == (None, LONG_LIFE.events()[:whole_lines])

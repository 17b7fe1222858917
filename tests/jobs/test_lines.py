"""Taking a job's lines out of a text that the user has edited since. Each letter stands for a line."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agy_fsm.jobs.lines import without_job

pytestmark = pytest.mark.git


def text(letters):
    return "".join(f"{letter}\n" for letter in letters).encode()


@pytest.mark.parametrize(
    ("before", "after", "edited", "expected"),
    [
        pytest.param("abcde", "aJcde", "aJcdU", "abcdU", id="far apart"),
        pytest.param("ab", "abJ", "abJU", "abU", id="both append"),
        pytest.param("abc", "aJc", "aUJc", "aUbc", id="inserted before the job's line"),
        pytest.param("abc", "aJc", "aJUc", "abUc", id="inserted after it"),
        pytest.param("abc", "aJc", "aUc", "aUc", id="the job's line is rewritten"),
        pytest.param("abc", "aJc", "abc", "abc", id="put back by hand"),
        pytest.param("abcd", "aJKd", "abKd", "abcd", id="half put back"),
        pytest.param("abcd", "aJKd", "aUKd", "aUcd", id="half rewritten"),
        pytest.param("abcd", "ad", "acd", "abcd", id="a deleted line is typed again"),
        pytest.param("", "JK", "JUK", "U", id="a new file"),
    ],
)
def test_the_users_lines_stay_and_the_jobs_go(before, after, edited, expected):
    assert without_job(text(before), text(after), text(edited)) == text(expected)


def test_a_last_line_without_an_end_is_not_glued_to_the_next():
    assert without_job(b"a\r\nb", b"a\r\nJ\n", b"a\r\nJ\nU") == b"a\r\nb\nU"


def edited(lines, author, edits):
    lines = list(lines)
    for number, (place, removed, added) in enumerate(edits):
        lines[place : place + removed] = [f"{author}{number}.{index}" for index in range(added)]
    return lines


EDITS = st.lists(st.tuples(st.integers(0, 8), st.integers(0, 2), st.integers(0, 2)), max_size=3)


@settings(max_examples=60)
@given(EDITS, EDITS)
def test_every_line_goes_by_its_author(by_job, by_user):
    before = [f"old{number}" for number in range(6)]
    after = edited(before, "job", by_job)
    now = edited(after, "user", by_user)

    result = without_job(text(before), text(after), text(now)).decode().split()

    assert [line for line in result if line in now] == [line for line in now if not line.startswith("job")]
    assert {line for line in result if line not in now} <= set(before) - set(after)
    assert len(result) == len(set(result))
    if now == after:
        assert result == before

"""Adding up the changes of several turns, and telling whose they are."""

import stat

import pytest

from agy_fsm.jobs import announcements
from agy_fsm.jobs.authorship import Suspects, attribute
from agy_fsm.jobs.composition import between, brought_up_to_date, followed_by
from agy_fsm.workspace.changes import Changes, FileChange, GitChange
from agy_fsm.workspace.versions import Content, Vault

pytestmark = pytest.mark.git


@pytest.fixture
def vault(tmp_path):
    return Vault(tmp_path)


@pytest.fixture
def change(vault):
    def version(text):
        return None if text is None else vault.keep(Content(stat.S_IFREG | 0o644, text.encode()))

    return lambda before, after, path="f", **fields: FileChange(path, version(before), version(after), **fields)


def texts(changes, vault):
    sides = {file.path: (vault.content(file.before), vault.content(file.after)) for file in changes.files}
    return {path: tuple(side and side.data.decode() for side in pair) for path, pair in sides.items()}


@pytest.mark.parametrize(
    ("first", "second", "job"),
    [
        pytest.param(("a", "b"), ("b", "c"), ("a", "c"), id="one after the other"),
        pytest.param(("a", "b"), ("b", "a"), None, id="put back"),
        pytest.param((None, "b"), ("b", None), None, id="made and removed"),
        pytest.param(("a", None), (None, "c"), ("a", "c"), id="removed and made anew"),
        pytest.param(("a\n", "a\n1\n"), ("a\n1\nU\n", "a\n1\nU\n2\n"), ("a\nU\n", "a\n1\nU\n2\n"), id="user between"),
        pytest.param((None, "1\n"), ("1\nU\n", None), ("U\n", None), id="the user's line in a new file"),
        pytest.param(("a", None), ("U", "c"), ("U", "c"), id="the user made it anew"),
        pytest.param(("\0a", "\0b"), ("\0U", "\0c"), ("\0U", "\0c"), id="binary"),
    ],
)
def test_two_turns_of_one_file(change, vault, first, second, job):
    total = followed_by(Changes([change(*first)]), Changes([change(*second)]), vault)

    assert texts(total, vault).get("f") == job


def test_a_file_that_was_ignored_in_one_turn_is_listed_once(change, vault):
    total = followed_by(Changes(ignored=[change("key", "key2")]), Changes([change("key2", "key3")]), vault)

    assert ([file.path for file in total.files], total.ignored) == (["f"], [])


def test_changes_seen_from_different_roots_add_up(change, vault):
    total = followed_by(Changes([change("a", "b")]), Changes([change("b", "c", "app/f")], prefix="app/"), vault)

    assert texts(total, vault) == {"app/f": ("a", "c")}


def test_moves_of_a_ref_are_joined_unless_someone_moved_it_between(vault):
    def moves(*steps):
        total = Changes()
        for before, after in steps:
            total = followed_by(total, Changes(git=[GitChange("branch", "main", before, after, f"to {before}")]), vault)
        return [(move.before, move.after, move.restore) for move in total.git]

    assert moves("ab", "bc") == [("a", "c", "to a")]
    assert moves("ab", "ba") == []
    assert moves("ab", "cd") == [("a", "b", "to a"), ("c", "d", "to c")]


def test_what_happened_between_two_comparisons(change, vault):
    seen = Changes([change("a", "b", "again"), change("a", "b", "back"), change("a", "b", "still")])
    now = Changes([change("a", "c", "again"), change("a", "b", "still"), change(None, "n", "new")])

    assert texts(between(seen, now), vault) == {"again": ("b", "c"), "back": ("b", "a"), "new": (None, "n")}


def test_what_the_user_undid_between_turns_leaves_the_job(change, vault, tmp_path):
    files = {"undone": "a\n", "edited": "b\nU\n", "binary": "\0U"}
    for name, text in files.items():
        (tmp_path / name).write_bytes(text.encode())
    job = [change("a\n", "b\n", "undone"), change("a\n", "b\n", "edited"), change("\0a", "\0b", "binary")]

    left = brought_up_to_date(Changes([*job, change(None, "n", "removed")]), tmp_path, vault)

    assert texts(left, vault) == {"edited": ("a\nU\n", "b\nU\n"), "binary": ("\0a", "\0b")}


@pytest.mark.parametrize(
    ("activity", "job", "others", "late"),
    [
        ({"written": ["named"]}, {"named": "agy"}, ["unnamed", "late"], []),
        ({"written": ["named"], "commands": True}, {"named": "agy", "unnamed": "unsure"}, [], ["late"]),
        ({"check": True}, {"named": "check", "unnamed": "check"}, [], ["late"]),
    ],
)
def test_whose_change_it_is(change, tmp_path, activity, job, others, late):
    files = [change("a", "b", "named"), change("a", "b", "unnamed"), change("a", None, "late", late=True)]

    written = frozenset(tmp_path / name for name in activity.get("written", ()))

    shares = attribute(Changes(files), tmp_path, Suspects(**activity | {"written": written}))

    assert {file.path: file.by for file in shares.job.files} == job
    assert [[file.path for file in share.files] for share in shares[1:]] == [others, late]


@pytest.mark.parametrize(
    ("seen", "ours", "agys"),
    [
        pytest.param(("a\n", "a\nO\n"), ("a\n", "a\nO\n"), None, id="ours alone"),
        pytest.param(("a\n", "1\na\nO\n2\n"), ("1\na\n", "1\na\nO\n"), ("a\nO\n", "1\na\nO\n2\n"), id="agy around it"),
        pytest.param(("a\n", "1\n"), ("1\n", "O\n"), ("a\n", "1\n"), id="ours is yet to come"),
        pytest.param(("O\n", "1\n"), ("a\n", "O\n"), ("O\n", "1\n"), id="ours came before the snapshot"),
    ],
)
def test_our_own_write_is_taken_out(change, vault, tmp_path, seen, ours, agys):
    Changes([change(*ours, str(tmp_path / "f"))]).save(tmp_path)

    rest, _ = announcements.take_out(Changes([change(*seen)]), tmp_path, [tmp_path], vault)

    assert texts(rest, vault).get("f") == agys

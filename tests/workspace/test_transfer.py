"""Undo and apply: all or nothing, never over later work, and each the reverse of the other."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agy_fsm.workspace.writing.transfer import Refused

from ..files import git, lay_out, remove, repository
from .transfers import apply, take_back, undo
from .trees import Watched, contents

pytestmark = pytest.mark.git

PATHS = st.sampled_from(["a", "b.log", "d", "d/a", "d/b.log", "d/e/é", "d/e", "f/a"])
TEXTS = st.sampled_from([b"", b"1\n2\n", b"1\r\n2\r\n", b"3\n4\n", b"\0\xff", b"no end"])
IGNORES = st.sampled_from([b"", b"*.log\n", b"d/\n", b"*\n", b"a\n!d/a\n"])
ATTRIBUTES = st.sampled_from([b"", b"* text=auto\n", b"* text=auto eol=crlf\n", b"*.log binary\n"])
EDITS = st.lists(
    st.one_of(
        st.tuples(st.just("write"), PATHS, TEXTS),
        st.tuples(st.just("write"), st.sampled_from([".gitignore", "d/.gitignore"]), IGNORES),
        st.tuples(st.just("write"), st.just(".gitattributes"), ATTRIBUTES),
        st.tuples(st.just("link"), PATHS, st.sampled_from(["a", "d", "nowhere"])),
        st.tuples(st.just("chmod"), PATHS, st.sampled_from([0o755, 0o700])),
        st.tuples(st.sampled_from(["remove", "folder"]), PATHS | st.just(".gitignore"), st.none()),
    ),
    max_size=7,
)


def perform(folder, edits):
    for action, name, value in edits:
        path = folder / name
        if action == "chmod":
            if path.is_file() and os.path.realpath(path) == str(path) and not path.stat().st_mode & 0o100:
                path.chmod(value)
            continue
        for parent in reversed(Path(name).parents[:-1]):
            if not (folder / parent).is_dir() or (folder / parent).is_symlink():
                (folder / parent).unlink(missing_ok=True)
                (folder / parent).mkdir()
        if os.path.islink(path) or (os.path.isfile(path) and action != "write"):
            path.unlink()
        shutil.rmtree(path, ignore_errors=True)
        if action == "write":
            path.write_bytes(value)
        elif action == "link":
            path.symlink_to(value)
        elif action == "folder":
            path.mkdir()


def without(paths, found):
    return {path: content for path, content in found.items() if path not in paths}


def obstacles_to_undo(watched):
    try:
        undo(watched)
    except Refused as refusal:
        return set(refusal.obstacles)
    return set()


@pytest.mark.links
@settings(max_examples=int(os.environ.get("AGY_FSM_EXAMPLES", "120")))
@given(committed=st.none() | EDITS, users=EDITS, agys=EDITS.filter(len))
def test_undo_restores_every_byte_and_mode_and_deletes_nothing_that_was_there(committed, users, agys):
    with tempfile.TemporaryDirectory() as scratch:
        (folder := Path(scratch, "workspace").resolve()).mkdir()
        git(folder, "init", "-q")
        if committed is not None:
            perform(folder, committed)
            for name in contents(folder):
                os.utime(folder / name, (1e9, 1e9), follow_symlinks=False)
            repository(folder, {})
        perform(folder, users)
        watchable = set(os.fsdecode(git(folder, "ls-files", "-coz", "--exclude-standard")).split("\0"))
        if committed is None and not watchable & {".gitignore"}:
            remove(folder / ".git")
        before, watched = contents(folder), Watched(folder, Path(scratch, "store"))
        perform(folder, agys)
        after, changed = contents(folder), watched.changes

        if obstacles := obstacles_to_undo(watched):
            assert obstacles <= after.keys() - changed.keys(), "only an ignored file can be in the way"
            assert contents(folder) == after
            return

        restored = contents(folder)
        assert {name: restored.get(name) for name in watchable} == {name: before.get(name) for name in watchable}
        assert before.keys() & after.keys() <= restored.keys()
        assert not (restored.keys() - before.keys()) & changed.keys()
        apply(watched)
        private = {file.path for file in watched.found.private}  # Apply does not repeat what was done to these.
        assert without(private, contents(folder)) == without(private, after)


@pytest.fixture
def edited(folder, watch):
    watched = watch(repository(folder, {"a": "1\n2\n3\n4\n5\n", "d/gone": "x"}))
    lay_out(folder, {"a": "agy\n2\n3\n4\n5\n", "new": "agy"})
    shutil.rmtree(folder / "d")
    assert len(watched.changes) == 3
    return watched


def test_later_edits_to_other_lines_are_kept(folder, edited):
    lay_out(folder, {"a": "agy\n2\n3\n4\nmine\n"})

    undo(edited)

    assert (folder / "a").read_text() == "1\n2\n3\n4\nmine\n"
    assert undo(edited).pending == []


@pytest.mark.parametrize("later", ["a", "new", "d/gone", "d", "d/gone/inside"])
def test_later_work_in_the_way_stops_everything(folder, edited, later):
    lay_out(folder, {later: "mine\n"})
    before = contents(folder)

    with pytest.raises(Refused) as refusal:
        undo(edited)

    assert (list(refusal.value.obstacles), contents(folder)) == ([later], before)


@pytest.mark.links
def test_nothing_is_written_through_a_link(folder, edited, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (folder / "d").symlink_to(tmp_path / "elsewhere")

    with pytest.raises(Refused):
        undo(edited)

    assert contents(tmp_path / "elsewhere") == {}


@pytest.mark.native
def test_a_private_file_comes_back_private(folder, watch):
    lay_out(folder, {"key": "secret"})
    (folder / "key").chmod(0o600)
    watched = watch(repository(folder, {"key": "secret"}))
    (folder / "key").unlink()

    undo(watched)

    assert (folder / "key").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("ignored", "destination", "refill"),
    [(".env", ".env.old", {}), (".env", ".env.old", {".env": "agy"}), (".env", "a", {}), ("keys", "config", {})],
)
def test_an_ignored_file_that_was_moved_into_view_is_moved_back(folder, watch, ignored, destination, refill):
    repository(folder, {".gitignore": ".env\nkeys/\n", "a": "tracked"})
    lay_out(folder, {".env": "secret", "keys/deep/id": "private"})
    before, watched = contents(folder), watch(folder)
    (folder / ignored).replace(folder / destination)
    lay_out(folder, refill)

    undo(watched)

    assert contents(folder) == before


@pytest.mark.links
def test_a_link_to_an_ignored_file_is_new_and_leaves_that_file_alone(folder, watch):
    lay_out(repository(folder, {".gitignore": ".env\n"}), {".env": "secret"})
    watched = watch(folder)
    os.link(folder / ".env", folder / "twin")

    assert watched.changes == {"twin": "added"}


def test_undo_needs_nothing_of_the_repository(folder, edited):
    remove(folder / ".git")

    assert undo(edited).pending == ["a", "d/gone", "new"]


@pytest.fixture
def rival(folder, tmp_path, watch):
    """A run's changes in a copy, and a workspace that has meanwhile changed the same files in other ways."""
    base = {"log": "first\n", "clean": "1\n2\n3\n4\n5\n", "binary": b"\0", "we-delete": "x\n", "it-deletes": "x\n"}
    (copy := tmp_path.resolve() / "copy").mkdir()
    watched = watch(repository(copy, base))
    lay_out(copy, {"log": "first\nagy\n", "clean": "agy\n2\n3\n4\n5\n", "binary": b"\0agy", "we-delete": "agy\n"})
    lay_out(copy, {"both-add": "agy\n"})
    (copy / "it-deletes").unlink()
    lay_out(folder, {"log": "first\nmine\n", "clean": "1\n2\n3\n4\nmine\n", "binary": b"\0mine"})
    lay_out(folder, {"it-deletes": "mine\n", "both-add": "mine\n"})
    return watched


CONFLICTS = {"log", "binary", "we-delete", "it-deletes", "both-add"}
MARKERS = b"<<<<<<< workspace\nmine\n=======\nagy\n>>>>>>> agy\n"
MERGED = {
    "log": b"first\n" + MARKERS,
    "both-add": MARKERS,
    "clean": b"agy\n2\n3\n4\nmine\n",
    "binary": b"\0mine",
    "we-delete": b"agy\n",
    "it-deletes": b"mine\n",
}


def texts(folder):
    return {path: data for path, (_, data) in contents(folder).items()}


def test_conflicts_are_refused_or_left_as_git_leaves_them_and_undone_exactly(folder, rival):
    before = contents(folder)
    with pytest.raises(Refused) as refusal:
        apply(rival, folder)
    assert (refusal.value.obstacles.keys(), contents(folder)) == (CONFLICTS, before)

    assert apply(rival, folder, merge=True).conflicts.keys() == CONFLICTS
    assert texts(folder) == MERGED

    take_back(rival, folder)
    assert contents(folder) == before


def test_repeating_a_merge_that_was_cut_short_marks_no_file_twice(folder, rival):
    before = contents(folder)
    apply(rival, folder, merge=True)
    lay_out(folder, {"both-add": "mine\n"})  # as if it had died before this file

    repeated = apply(rival, folder, merge=True)

    assert (repeated.pending, repeated.conflicts.keys(), texts(folder)) == (["both-add"], CONFLICTS, MERGED)
    take_back(rival, folder)
    assert contents(folder) == before


@pytest.mark.links
@pytest.mark.linux
def test_a_file_keeps_its_extended_attributes(folder, edited):
    os.setxattr(folder / "a", "user.label", b"mine")

    undo(edited)

    assert os.getxattr(folder / "a", "user.label") == b"mine"

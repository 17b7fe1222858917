"""Every ignored path is looked at, and what links lead to. Names and sizes choose only what is kept."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agy_fsm.workspace.comparing import ignored, walk
from agy_fsm.workspace.comparing.inventory import LEAST_CHARGE
from agy_fsm.workspace.natures import Nature
from agy_fsm.workspace.versions import LARGEST_KEPT, Vault

from ..files import git, lay_out, repository

pytestmark = pytest.mark.git


@pytest.fixture
def project(folder):
    """Git ignores all but the text files."""
    return repository(folder, {".gitignore": "*\n!*.txt\n!.gitignore\n!src/\n", "src/a.txt": "a\n"})


def restorable(watched):
    return {file.path: file.kind for file in watched.found.ignored}


def unkept(watched):
    return {file.path: file.kind for file in watched.found.unkept}


@pytest.mark.parametrize(
    ("path", "nature"),
    [
        ("data/deep/er/row", Nature.DATA),
        ("src/notes", Nature.DATA),
        ("out/results.csv", Nature.DATA),
        ("build/.env", Nature.DATA),
        ("node_modules/x/dist/index.js", Nature.PACKAGES),
        ("py/lib/python3.12/site-packages/x.so", Nature.PACKAGES),
        ("marked/bin/pip", Nature.PACKAGES),
        ("dist/token.js", Nature.OUTPUT),
        ("src/test.log", Nature.OUTPUT),
        ("node_modules/.cache/x", Nature.CACHE),
        (".venv/lib/__pycache__/x.pyc", Nature.CACHE),
        ("src/a.o", Nature.CACHE),
    ],
)
def test_whatever_its_name_a_write_is_seen(project, watch, path, nature):
    lay_out(project, {path: "1", "marked/pyvenv.cfg": ""})
    watched = watch(project)

    lay_out(project, {path: "2"})

    [change] = (*watched.found.ignored, *watched.found.unkept)
    assert (change.path, change.kind, change.nature) == (path, "modified", nature)
    assert change.is_restorable == (nature is Nature.DATA)


def test_new_files_are_seen_in_old_folders_and_in_new_ones(project, watch):
    lay_out(project, {"data/old": ""})
    watched = watch(project)

    new = ["data/new", "fresh/deep/new", "src/new", "src/inner/new"]
    lay_out(project, dict.fromkeys(new, "") | {"src/b.txt": ""})

    assert (unkept(watched), watched.changes) == (dict.fromkeys(new, "added"), {"src/b.txt": "added"})


def test_what_a_new_repository_ignores_is_seen(folder, watch):
    watched = watch(repository(folder, {"a": ""}))

    lay_out(repository(folder / "inner", {".gitignore": "local\n"}), {"local": ""})

    assert (unkept(watched), list(watched.changes)) == ({"inner/local": "added"}, ["inner/.gitignore"])


def test_a_change_of_the_rules_alone_changes_no_ignored_file(folder, watch):
    lay_out(repository(folder, {".gitignore": "old\n"}), {"old/a": "", "new/a": ""})
    watched = watch(folder)

    lay_out(folder, {".gitignore": "new\n"})

    assert (list(watched.changes), restorable(watched), unkept(watched)) == ([".gitignore"], {}, {})


def test_a_file_larger_than_any_of_a_patch_is_kept(project, watch):
    lay_out(project, {"db.sqlite3": (old := os.urandom(LARGEST_KEPT + 1))})
    watched = watch(project)

    lay_out(project, {"db.sqlite3": b""})

    assert Vault(watched.store).content(watched.found.ignored[0].before).data == old


def test_secrets_get_room_first_and_no_crowd_takes_it_all(project, watch, monkeypatch):
    monkeypatch.setattr("agy_fsm.workspace.comparing.inventory._TURN", 2)
    files = {f"crowd/{number}": "" for number in range(9)} | {"z.env": "long" * 99, "db": "long", "out/a": ""}
    lay_out(project, files)
    watched = watch(project, room=3 * LEAST_CHARGE)

    git(project, "clean", "-fdxq")

    assert list(restorable(watched)) == ["crowd/0", "db", "z.env"]
    assert restorable(watched) | unkept(watched) == dict.fromkeys(files, "deleted")


def test_past_the_number_that_is_named_the_rest_is_counted(project, watch, monkeypatch):
    monkeypatch.setattr(ignored, "MOST_NAMED", 3)
    watched = watch(project)

    lay_out(project, {f"node_modules/{number}/index.js": "" for number in range(10)})

    assert [1 + file.more for file in watched.found.unkept] == [1, 1, 8]


@pytest.mark.parametrize("grows", [False, True])
def test_past_the_limit_it_says_where_it_could_not_look_and_looks_at_the_rest(project, watch, monkeypatch, grows):
    monkeypatch.setattr(walk, "MOST_ENTRIES", 10)
    monkeypatch.setattr(walk, "LEAST_FOR_EACH", 3)
    huge = {f"huge/{number}": "" for number in range(30)}
    lay_out(project, {"huge/z": "", "later/a": "1"} | ({} if grows else huge))
    watched = watch(project)

    lay_out(project, huge | {"later/a": "2"})

    assert watched.found.not_looked_at == {"huge": "the limit of 10 entries was reached"}
    assert (restorable(watched), set(unkept(watched).values()) - {"added"}) == ({"later/a": "modified"}, set())


def test_a_folder_that_cannot_be_read_is_not_taken_for_empty(project, watch, monkeypatch):
    lay_out(project, {"data/locked/a": ""})
    watched, scandir = watch(project), os.scandir

    def refusing(place):
        if str(place).endswith("locked/"):
            raise PermissionError(13, "Permission denied")
        return scandir(place)

    monkeypatch.setattr(os, "scandir", refusing)

    assert (watched.found.not_looked_at, restorable(watched)) == ({"data/locked": "Permission denied"}, {})


@pytest.mark.links
def test_an_install_elsewhere_that_shares_a_file_is_no_change(project, watch, tmp_path):
    lay_out(project, {"node_modules/a.js": "1"})
    watched = watch(project)

    os.link(project / "node_modules/a.js", tmp_path / "a.js")

    assert unkept(watched) == {}


@pytest.mark.links
@pytest.mark.parametrize("link", ["src/tracked.txt", "src/untracked.txt", "ignored", "data/deep/link"])
def test_what_a_link_leads_to_is_compared_and_so_on_from_there(project, watch, tmp_path, link):
    near, far = tmp_path.resolve() / "near", tmp_path.resolve() / "far"
    lay_out(tmp_path, {"near/a": "1", "far/b": "1", "unlinked": "1"})
    (near / "onwards").symlink_to("../far")
    (far / "back").symlink_to(near)
    (project / link).parent.mkdir(parents=True, exist_ok=True)
    (project / link).symlink_to(near)
    if link == "src/tracked.txt":
        git(project, "add", link)
    watched = watch(project)

    lay_out(tmp_path, {"near/a": "2", "near/new": "", "unlinked": "2"})
    shutil.rmtree(far)

    assert restorable(watched) == {f"{near}/a": "modified", f"{far}/b": "deleted", f"{far}/back": "deleted"}
    assert unkept(watched) == {f"{near}/new": "added"}


@pytest.mark.links
def test_a_link_around_the_workspace_counts_nothing_twice_and_one_to_home_is_named(project, watch, tmp_path):
    inner = repository(project / "around/inner", {"a": "1"})
    (inner / "up").symlink_to("..")
    (inner / "home").symlink_to(tmp_path)
    watched = watch(inner)

    lay_out(inner, {"a": "2", "../beside": ""})

    assert (watched.changes, unkept(watched)) == ({"a": "modified"}, {f"{inner.parent}/beside": "added"})
    assert watched.found.not_looked_at == {"home": "it leads to the whole home folder"}


@pytest.mark.linux
@pytest.mark.links
def test_data_that_a_link_keeps_in_shared_memory_is_compared(project, watch):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as memory:
        lay_out(Path(memory), {"a": "1"})
        (project / "data").symlink_to(memory)
        watched = watch(project)

        lay_out(project, {"data/a": "2"})

        assert restorable(watched) == {f"{memory}/a": "modified"}


PATHS = st.sets(st.lists(st.sampled_from(["a", "a.b", "a-", "b", "é"]), min_size=1, max_size=3).map("/".join))


@settings(derandomize=True, max_examples=40, deadline=None)
@given(PATHS)
def test_rows_come_in_the_order_of_their_paths(tmp_path_factory, paths):
    folder = tmp_path_factory.mktemp("walk").resolve()
    files = [path for path in paths if not any(other.startswith(f"{path}/") for other in paths)]
    lay_out(folder, dict.fromkeys(files, ""))
    walker = walk.Walk(folder, ())

    assert [path for top in walker.in_order(paths | set(os.listdir(folder))) for path, _ in walker.rows(top)] == sorted(
        files
    )

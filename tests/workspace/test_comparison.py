"""The comparison is exact, and leaves the user's repository alone."""

import os
import shutil
import subprocess
import time

import pytest

from agy_fsm.workspace import private_git, versions
from agy_fsm.workspace.git import Uncomparable
from agy_fsm.workspace.versions import LARGEST_KEPT, TOO_LARGE
from agy_fsm.workspace.writing.transfer import Refused

from ..files import git, in_a_script, lay_out, remove, repository
from ..host import until
from .transfers import undo
from .trees import contents

pytestmark = pytest.mark.git
ODD_NAMES = ["a b", "日本語", 'q"uote', "new\nline", "-dash", ":(glob)*", "back\\slash", "tab\t"]


def append(file, data):
    file.write_bytes(file.read_bytes() + data)


@pytest.mark.links
@pytest.mark.usefixtures("any_size")
def test_every_kind_of_change_in_a_dirty_tree_makes_a_patch_that_git_applies(folder, watch, tmp_path):
    names = ["clean", "dirty", "staged", "gone", "was-gone", "moved", "script", "untouched", *ODD_NAMES]
    repository(folder, {name: f"{name}\n" * 9 for name in names} | {"image": b"\0\1"})
    lay_out(folder, {"dirty": "mine\n", "staged": "staged\n", "untouched": "mine\n", "untracked": "mine\n"})
    git(folder, "add", "staged")
    (folder / "was-gone").unlink()
    (folder / "link").symlink_to("clean")
    before = shutil.copytree(folder, tmp_path / "before", symlinks=True)
    watched = watch(folder)

    for name in ("clean", "dirty", "staged", "untracked", "image", *ODD_NAMES):
        append(folder / name, b"agy\n")
    lay_out(folder, {"was-gone": "back", "new/empty": ""})
    (folder / "gone").unlink()
    (folder / "moved").rename(folder / "new/moved")
    (folder / "script").chmod(0o755)
    (folder / "link").unlink()
    (folder / "link").symlink_to("dirty")
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", "agy commits too")

    assert "untouched" not in watched.changes
    assert len(watched.changes) == 12 + len(ODD_NAMES)
    assert b"rename from moved" in watched.patch
    git(before, "apply", input=watched.patch)
    assert contents(before) == contents(folder)


@pytest.mark.usefixtures("any_size")
def test_touching_or_rewriting_the_same_bytes_is_no_change(folder, watch):
    watched = watch(repository(folder, {"a": "a", "b": "b"}))

    (folder / "a").touch()
    (folder / "b").unlink()
    (folder / "b").write_text("b")

    assert watched.changes == {}


@pytest.mark.parametrize("autocrlf", ["true", "input", "false"])
@pytest.mark.parametrize("attributes", ["", "* text=auto", "* text eol=crlf"])
@pytest.mark.usefixtures("any_size")
def test_crlf_is_exact(folder, watch, autocrlf, attributes):
    git(folder, "init", "-q")
    git(folder, "config", "core.autocrlf", autocrlf)
    repository(folder, {".gitattributes": attributes, "dos": "1\r\n2\r\n", "touched": "1\r\n", "to-unix": "1\r\n"})
    before, watched = contents(folder), watch(folder)

    append(folder / "dos", b"3\r\n")
    (folder / "touched").touch()
    (folder / "to-unix").write_bytes(b"1\n")

    assert watched.changed_lines == [b"+3\r", b"-1\r", b"+1"]
    undo(watched)
    assert contents(folder) == before


@pytest.mark.sh
@pytest.mark.parametrize(
    ("attributes", "data"),
    [
        ("f filter=rot13", b"secret\n"),
        ("f ident", b"$Id: 123 $\n"),
        ("f text", b"mixed\r\nends\n"),
        pytest.param(
            "f working-tree-encoding=UTF-16LE",
            "text".encode("utf-16-le"),
            marks=pytest.mark.beyond_wine("a git with iconv"),
        ),
    ],
)
@pytest.mark.trusted_index
def test_a_file_that_git_stores_converted_is_never_restored_wrongly(folder, watch, attributes, data, any_size):
    git(folder, "init", "-q")
    git(folder, "config", "filter.rot13.clean", "tr a-z n-za-m")
    watched = watch(repository(folder, {".gitattributes": attributes, "f": data}))

    append(folder / "f", b"!!")
    (folder / ".gitattributes").unlink()

    if any_size == "small" or attributes == "f text":
        undo(watched)
        assert (folder / "f").read_bytes() == data
        return
    assert "converted" in watched.changes["f"]
    with pytest.raises(Refused):
        undo(watched)
    assert (folder / "f").read_bytes() == data + b"!!"


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree", "--split-index"])
@pytest.mark.usefixtures("any_size")
def test_the_index_cannot_hide_a_change(folder, watch, flag):
    git(repository(folder, {"a": "1\n", "b": "1\n"}), "update-index", flag, "a")
    append(folder / "a", b"mine\n")
    watched = watch(folder)

    append(folder / "a", b"agy\n")

    assert watched.changed_lines == [b"+agy"]


@pytest.mark.change_times
@pytest.mark.usefixtures("any_size")
def test_nor_can_a_date_that_is_set_back(folder, watch):
    repository(folder, {".gitignore": "*.db\n", "edited": "1\n", "touched": "1\n"})
    lay_out(folder, {"touched.db": "1\n"})
    dates = {name: (folder / name).stat().st_mtime_ns for name in ("edited", "touched", "touched.db")}
    until(lambda: time.time() > (folder / "touched").stat().st_ctime + 1.1)  # Git compares whole seconds.
    watched = watch(folder)

    lay_out(folder, {"edited": "2\n"})
    for name, date in dates.items():
        os.utime(folder / name, ns=(date, date))

    assert watched.changes == {"edited": "modified"}
    assert watched.found.ignored == []


@pytest.mark.usefixtures("any_size")
def test_a_merge_conflict_in_progress(folder, watch):
    repository(folder, {"a": "base\n"})
    for branch, start in (("one", "HEAD"), ("two", "HEAD~")):
        git(folder, "checkout", "-qb", branch, start)
        lay_out(folder, {"a": f"{branch}\n"})
        git(folder, "commit", "-qam", branch)
    with pytest.raises(subprocess.CalledProcessError):
        git(folder, "merge", "one")
    watched = watch(folder)

    append(folder / "a", b"agy\n")

    assert watched.changed_lines == [b"+agy"]


def plain_folder(folder):
    lay_out(folder, {"a": "1\n"})
    return folder


def no_commit(folder):
    git(plain_folder(folder), "init", "-q")
    return folder


def sha256_repository(folder):
    git(folder, "init", "-q", "--object-format=sha256")
    return repository(folder, {"a": "1\n"})


def linked_worktree(folder):
    git(repository(folder, {"a": "1\n"}), "worktree", "add", "-q", "../linked")
    return folder.with_name("linked")


def subfolder(folder):
    return repository(folder, {"sub/a": "1\n"}) / "sub"


def untracked_subfolder(folder):
    return plain_folder(repository(folder, {"other": ""}) / "sub")


def ignored_subfolder(folder):
    return plain_folder(repository(folder, {".gitignore": "sub\n"}) / "sub")


@pytest.mark.parametrize(
    "make",
    [plain_folder, no_commit, sha256_repository, linked_worktree, subfolder, untracked_subfolder, ignored_subfolder],
)
def test_kinds_of_workspace(folder, watch, make):
    workspace = make(folder)
    (workspace / "empty/inner").mkdir(parents=True)
    before, watched = contents(workspace), watch(workspace)

    lay_out(workspace, {"a": "2\n", "new/b": "", "empty/inner/c": ""})

    prefix = "sub/" if make in (subfolder, untracked_subfolder) else ""
    assert watched.changes == {f"{prefix}a": "modified", f"{prefix}empty/inner/c": "added", f"{prefix}new/b": "added"}
    assert (watched.found.prefix, watched.found.git) == (prefix, [])
    git(workspace, "apply", "--check", "--reverse", input=watched.patch)
    undo(watched)
    assert contents(workspace) == before
    assert ((workspace / "empty/inner").exists(), (workspace / "new").exists()) == (True, False)


def test_nested_repositories(folder, watch, tmp_path):
    repository(folder, {"a": ""})
    git(folder, "submodule", "add", "-q", repository(tmp_path / "library", {"lib": "1\n"}), "submodule")
    repository(folder / "nested", {"inner": "1\n"})
    repository(folder / "doomed", {"inner": "1\n"})
    watched = watch(folder)

    lay_out(folder, {"submodule/lib": "2\n", "nested/new": ""})
    repository(folder / "cloned", {"x": ""})
    remove(folder / "doomed")

    assert watched.changes == {
        "submodule/lib": "modified",
        "nested/new": "added",
        "cloned/x": "added",
        "doomed/inner": "deleted",
    }
    assert list(map(str, watched.found.git)) == [
        "repository doomed/.git: present -> removed",
        "repository cloned/.git: (none) -> created",
    ]


def test_a_subfolder_is_compared_with_its_whole_repository(folder, watch):
    watched = watch(repository(folder, {"packages/app/a": "1\n", "lock": "1\n"}) / "packages/app")

    lay_out(folder, {"lock": "2\n", "packages/beside": ""})
    shutil.rmtree(folder / "packages/app")

    assert watched.changes == {"lock": "modified", "packages/app/a": "deleted", "packages/beside": "added"}
    assert watched.found.root(watched.workspace) == folder
    git(folder, "apply", "--check", "--reverse", input=watched.patch)


@pytest.mark.parametrize(
    "place", ["app", "a [b]", pytest.param("a*", marks=pytest.mark.native), "untracked", "was-a-file"]
)
def test_a_new_repository_is_files_like_any_other(folder, watch, place):
    repository(folder, {".gitignore": "node_modules\n", "was-a-file": "1\n"})
    lay_out(folder, {"untracked/mine": "mine\n"})
    watched = watch(folder)
    (folder / "was-a-file").unlink()

    repository(folder / place, {".gitignore": "*.tmp\n", "src/main": "1\n"})
    lay_out(folder / place, {"node_modules/x": "", "a.tmp": ""})
    repository(folder / place / "vendor/deep", {"lib": "1\n"})

    added = {f"{place}/{name}": "added" for name in (".gitignore", "src/main", "vendor/deep/lib")}
    assert watched.changes == added | {"was-a-file": "deleted"}
    assert [change.repository for change in watched.found.git] == [f"{place}/", f"{place}/vendor/deep/"]


@pytest.mark.links
@pytest.mark.usefixtures("large")
def test_a_large_nested_repository_that_is_deleted_is_restored_only_if_its_objects_survive(folder, watch, tmp_path):
    repository(folder, {"a": ""})
    git(folder, "submodule", "add", "-q", repository(tmp_path / "library", {"lib": "1\n"}), "submodule")
    repository(folder / "nested", {"inner": "1\n"})
    watched = watch(folder)

    remove(folder / "submodule")
    remove(folder / "nested")
    (folder / "nested").symlink_to("a")

    lost = "no longer in the repository"
    assert watched.changes == {"submodule/lib": "deleted", "nested/inner": lost, "nested": "added"}
    assert [file.path for file in watched.found.git_files] == ["submodule/.git"]


def test_a_folder_in_the_place_of_a_tracked_file_is_not_taken_for_new(folder, watch):
    (repository(folder, {"a": "1\n"}) / "a").unlink()
    lay_out(folder, {"a/mine": "mine\n"})

    assert watch(folder).changes == {}


def test_what_was_ignored_is_never_new(folder, watch):
    repository(folder, {".gitignore": ".env\nbuild/\n*.log\n"})
    lay_out(folder, {".env": "", "build/out": "", "logs/a.log": "", "untracked/.env": "", "untracked/a": ""})
    watched = watch(folder)

    (folder / ".gitignore").unlink()
    lay_out(folder, {"logs/new.txt": ""})

    assert watched.changes == {".gitignore": "deleted", "logs/new.txt": "added"}


def test_the_users_global_ignore_file_counts(folder, watch, tmp_path):
    lay_out(tmp_path, {".gitconfig": "[core]\nexcludesFile = ~/ignore\n", "ignore": "*.swp\n"})
    watched = watch(repository(folder, {}))

    lay_out(folder, {"a.swp": "", "a": ""})

    assert watched.changes == {"a": "added"}


@pytest.mark.usefixtures("any_size")
def test_nothing_in_git_is_written_and_nothing_that_it_names_is_run(folder, watch, tmp_path, monkeypatch):
    repository(folder, {"a": "1\n", "b": "same\n", ".gitattributes": "* filter=x diff=x merge=x\n"})
    repository(folder / "nested", {"c": "1\n"})
    git(folder, "add", "nested")
    (trap := tmp_path / "trap").write_text(f"#!/bin/sh\ntouch {in_a_script(tmp_path)}/sprung\ncat\n", newline="")
    trap.chmod(0o755)
    for place in (folder, folder / "nested"):
        shutil.copy(trap, place / ".git/hooks/post-index-change")
        for key in ("core.fsmonitor", "filter.x.clean", "filter.x.smudge", "diff.x.textconv", "diff.external"):
            git(place, "config", key, trap.as_posix())
    lay_out(folder, {"a": "dirty\n", "untracked": "same\n"})
    monkeypatch.setenv("GIT_INDEX_FILE", str(folder / ".git/index"))

    def state():
        return {path: path.lstat().st_mtime_ns for path in folder.rglob("*") if ".git" in path.parts}

    before, watched = state(), watch(folder)
    lay_out(folder, {"a": "2\n", "nested/c": "2\n"})
    undo(watched)

    assert len(watched.changes) == 2
    assert state() == before
    assert not (tmp_path / "sprung").exists()


def test_a_huge_file_is_named_and_not_copied(folder, watch):
    repository(folder, {"a": ""})
    for name in ("changed", "untouched"):
        (folder / name).touch()
        os.truncate(folder / name, LARGEST_KEPT + 1)
    watched = watch(folder)

    os.truncate(folder / "changed", 5)

    assert watched.changes == {"changed": TOO_LARGE}
    assert sum(file.stat().st_size for file in watched.store.rglob("*")) < 20_000
    with pytest.raises(Refused) as refusal:
        undo(watched)
    assert "cannot be restored" in refusal.value.obstacles["changed"]


def test_untracked_bulk_does_not_crowd_out_the_runs_changes(folder, watch, monkeypatch):
    monkeypatch.setattr(versions, "KEPT_PER_SCAN", 100)
    repository(folder, {"z": "1\n"})
    lay_out(folder, {"z": "2\n"} | {f"data/{number}": f"{number:10}" for number in range(40)})
    watched = watch(folder)

    append(folder / "z", b"agy\n")

    assert watched.changes == {"z": "modified"}


def test_a_plain_folder_past_the_limit(folder, watch, monkeypatch):
    monkeypatch.setattr(private_git, "PLAIN_FOLDER_ENTRIES", 2)
    lay_out(folder, dict.fromkeys("abc", ""))

    with pytest.raises(Uncomparable, match="no git repository, and holds more than 2 entries"):
        watch(folder)

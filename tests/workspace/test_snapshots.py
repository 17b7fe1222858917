"""A snapshot's life: what it costs, asking it more than once, and failing without a half result."""

import errno
import json
import os
import shutil
import subprocess

import pytest

from agy_fsm import files
from agy_fsm.workspace.changes import Changes, patch_file
from agy_fsm.workspace.comparing.comparison import changes_since
from agy_fsm.workspace.comparing.snapshot import snapshot
from agy_fsm.workspace.git import Uncomparable
from agy_fsm.workspace.listing import list_files
from agy_fsm.workspace.patch import save_with_patch
from agy_fsm.workspace.versions import Vault

from ..files import git, lay_out, repository

pytestmark = pytest.mark.git


@pytest.fixture
def project(folder):
    repository(folder, {".gitignore": ".env\n", "a": "1\n"})
    lay_out(folder, {".env": "secret", "untracked": "mine"})
    return folder


def test_a_snapshot_answers_more_than_once_and_its_changes_can_be_saved_elsewhere(project, watch, tmp_path):
    watched = watch(project)
    lay_out(project, {"a": "2\n"})
    first = changes_since(watched.snapshot)
    lay_out(project, {"a": "1\n", "b": "new\n"})

    assert [file.path for file in changes_since(watched.snapshot).files] == ["b"]
    saved = save_with_patch(tmp_path / "job", first, sources=[watched.snapshot])
    shutil.rmtree(watched.snapshot)

    assert Changes.load(tmp_path / "job") == saved
    assert Vault(tmp_path / "job").content(saved.files[0].after).data == b"2\n"
    assert patch_file(tmp_path / "job").read_bytes().endswith(b"-1\n+2\n")


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EACCES])
def test_a_comparison_that_cannot_write_leaves_no_result_and_can_be_tried_again(project, watch, monkeypatch, code):
    watched = watch(project)
    lay_out(project, {"a": "2\n", ".env": "changed"})
    open_private, failures = files.open_private, 0
    for allowed in range(99):
        writes = iter(range(allowed))

        def limited(path, *arguments, writes=writes):
            if next(writes, None) is None:
                raise OSError(code, os.strerror(code))
            return open_private(path, *arguments)

        monkeypatch.setattr(files, "open_private", limited)
        try:
            watched.compare()
            break
        except (OSError, Uncomparable):
            failures += 1
            assert (Changes.load(watched.store), patch_file(watched.store).exists()) == (None, False)

    assert failures >= 4
    assert watched.changed_lines == [b"-1", b"+2"]
    assert Vault(watched.store).content(watched.found.ignored[0].before).data == b"secret"


def test_a_failed_snapshot_leaves_no_copy(project, tmp_path, monkeypatch):
    monkeypatch.setattr(json, "dumps", lambda _: os.read(-1, 1))

    with pytest.raises(Uncomparable, match="the snapshot failed"):
        snapshot(project, tmp_path / "snapshot")

    assert not (tmp_path / "snapshot").exists()


def test_our_own_files_are_not_compared_even_in_an_ignored_folder(folder):
    repository(folder, {".gitignore": "local\n", "sub/a": ""})
    lay_out(folder, {"local/mine": "", "local/store/receipt": "1", "answer": "1"})
    snapshot(folder / "sub", folder / "local/store/snapshot", exclude=[folder / "local/store", folder / "answer"])

    lay_out(folder, {"local/store/receipt": "2", "answer": "2"})

    assert changes_since(folder / "local/store/snapshot") == Changes(prefix="sub/")


def test_a_removal_after_the_run_had_ended_is_marked(folder, watch):
    watched = watch(repository(folder, {"early/a": "", "late/deep/a": "", "late/b": ""}))
    (folder / "early/a").unlink()
    git(folder, "rm", "-rq", "late/deep")
    ended_at = (folder / "late").stat().st_ctime + 100
    os.utime(folder / "late", (ended_at + 1, ended_at + 1))

    changes = watched.compare(ended_at=ended_at)

    assert {file.path: file.late for file in changes.files} == {"early/a": False, "late/deep/a": True}


@pytest.mark.native
def test_a_clean_repository_costs_eight_calls_of_git(folder, watch, monkeypatch):
    watch(repository(folder, {"a": ""}))  # The first also asks for git's version.
    calls, start = [], subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", lambda argv, **options: calls.append(argv) or start(argv, **options))

    assert watch(folder).changes == {}
    assert len(calls) == 8


def test_listing_files(project):
    repository(project, {"deep/er/b": "", "deep/c": "", "gone": ""})
    (project / "gone").unlink()
    lay_out(project, {"new": ""})

    assert list_files(project, 5) == ([".gitignore", "a", "new", "untracked", "deep/c"], 6)
    assert list_files(project / "deep", 5) == (["c", "er/b"], 2)

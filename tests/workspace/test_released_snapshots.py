"""A snapshot or a list of changes that a release wrote still serves. The tests make them with those very commits."""

import io
import subprocess
import sys
import tarfile

import pytest

from agy_fsm.workspace.changes import Changes
from agy_fsm.workspace.comparing.comparison import changes_since
from agy_fsm.workspace.versions import Vault

from ..files import git, lay_out, repository
from ..host import ROOT
from ..needs import need

pytestmark = pytest.mark.git
SECOND = "98aa5af"


def released(commit, tmp_path):
    """Runs a line of Python in which `workspace` and `store` are paths, with that release's code."""
    archive = subprocess.run(["git", "archive", commit, "agy_fsm"], cwd=ROOT, capture_output=True)
    need(archive.returncode == 0, f"a clone that has commit {commit}")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extraction_filter = getattr(tarfile, "data_filter", None)
        files.extractall(tmp_path / "release")
    names = "import pathlib; top = pathlib.Path.cwd().parent; workspace, store = top / 'workspace', top / 'store'"
    return lambda code: subprocess.run([sys.executable, "-c", f"{names}; {code}"], cwd=tmp_path / "release", check=True)


@pytest.fixture
def project(folder):
    repository(folder, {".gitignore": ".env\nnode_modules\n*.local\n", "a": "1\n"})
    lay_out(folder, {".env": "old", "node_modules/a": "1", "large.local": "x" * 2_000_000, "dirty": "mine"})
    return folder


@pytest.mark.parametrize("compared_by_the_release", [False, True])
def test_of_the_second_release(project, tmp_path, compared_by_the_release):
    run, store = released(SECOND, tmp_path), tmp_path / "store"
    run("from agy_fsm.workspace.comparing.snapshot import snapshot; snapshot(workspace, store)")
    (project / "large.local").rename(project / "moved")
    git(project, "clean", "-fdXq")
    git(project, "config", "alias.x", "y")
    lay_out(project, {"a": "2\n", ".env": "new"})

    if compared_by_the_release:
        run("from agy_fsm.workspace.comparing.comparison import compare; compare(store)")
    changes = Changes.load(store) if compared_by_the_release else changes_since(store)

    old = {file.path: Vault(store).content(file.before).data for file in (changes.files[0], *changes.private)}
    assert (old["a"], old[".env"], len(old["large.local"])) == (b"1\n", b"old", 2_000_000)
    assert (b"alias" in old[".git/config"], [change.kind for change in changes.git]) == (False, ["config"])
    assert [file.path for file in changes.files] == ["a", "moved"]
    assert [(file.path, file.kind) for file in changes.unkept] == [("node_modules/", "deleted")]


def test_the_first_release_knew_an_ignored_file_only_after_a_move(project, tmp_path):
    released("a3c6a0a", tmp_path)("from agy_fsm.workspace.snapshot import snapshot; snapshot(workspace, store)")
    (project / ".env").rename(project / "moved")

    changes = changes_since(tmp_path / "store")

    assert [file.path for file in changes.files] == ["moved"]
    assert [(file.path, file.before.kept) for file in changes.ignored] == [(".env", changes.files[0].after.kept)]

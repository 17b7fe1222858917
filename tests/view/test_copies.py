"""What an isolated copy holds, with and without a view."""

import os
import subprocess
from pathlib import Path

import pytest

from agy_fsm.isolation.copy import ignored_files
from agy_fsm.isolation.copy.ignored_files import Furnishing
from agy_fsm.isolation.copy.redirection import Redirection
from agy_fsm.isolation.copy.repositories import copy_to, survey

from ..files import address_of, git, lay_out, repository
from ..workspace.faults import show_links_as_junctions

pytestmark = [pytest.mark.git, pytest.mark.sh]
RULES = ".env\n*.log\ndist/\nnode_modules/\n__pycache__/\n*.bin\n"
IGNORED = {".env": "KEY=1", "logs/a.log": "a", "dist/app.js": "app", "src/__pycache__/a.pyc": ""}
IGNORED |= {".venv/.gitignore": "# by venv\n*\n", ".venv/pyvenv.cfg": "", ".venv/bin/tool": "tool"}


@pytest.fixture
def workspace(tmp_path):
    folder = repository(tmp_path / "original", {".gitignore": RULES, "src/a.py": "a"})
    lay_out(folder, IGNORED)
    return folder


@pytest.fixture
def copy(tmp_path):
    (tmp_path / "store").mkdir()
    return tmp_path / "store/copy"


def turn(workspace, copy, view):
    original, resumed = survey(workspace, copy.parent), copy.exists()
    if not resumed:
        copy_to(original, copy, workspace)
    furnished = Furnishing(original, copy, resumed)
    if view:
        furnished.for_view()
    else:
        furnished.without_view()
    return furnished


def extras(copy):
    files = {path.relative_to(copy).as_posix() for path in copy.rglob("*") if path.is_file()}
    return {path for path in files if not path.startswith((".git", ".worktree"))} - {"src/a.py"}


def test_for_a_view_small_ignored_things_are_copied_and_large_ones_and_venvs_lent(workspace, copy):
    lay_out(workspace, {f"node_modules/{number}": "" for number in range(1001)} | {"model.bin": ""})
    lay_out(workspace, {"app.bin": ""})
    os.truncate(workspace / "app.bin", 17 * 1024**2)
    os.truncate(workspace / "model.bin", 257 * 1024**2)
    if os.name == "posix":
        os.mkfifo(workspace / "dist/pipe")
    furnished = turn(workspace, copy, view=True)
    assert (sorted(furnished.lent), furnished.left_out) == ([".venv", "model.bin", "node_modules"], [])
    assert extras(copy) == {".env", "logs/a.log", "dist/app.js", "app.bin", "model.bin"}
    turn(workspace, copy, view=False)
    assert not any((copy / name).exists() for name in furnished.lent)


def test_what_exceeds_the_limits_is_named(workspace, copy, monkeypatch):
    monkeypatch.setattr(ignored_files, "MOST_COPIED", ignored_files.Size(2, 10**6))
    monkeypatch.setattr(ignored_files, "MOST_LENT", 2)
    furnished = turn(workspace, copy, view=True)
    assert (furnished.lent, furnished.left_out) == ([".venv", "logs/a.log"], [".env"])


def test_what_the_check_removes_is_copied_if_it_fits_and_never_lent(workspace, copy, monkeypatch):
    monkeypatch.setattr(ignored_files, "SMALL_FOLDER", ignored_files.Size(1, 10**6))
    monkeypatch.setattr(ignored_files, "MOST_COPIED", ignored_files.Size(20, 10**6))
    lay_out(workspace, {f"node_modules/{number}": "" for number in range(30)})
    copy_to(original := survey(workspace, copy.parent), copy, workspace)
    furnished = Furnishing(original, copy, resumed=False)
    furnished.for_view([f"{workspace}/d*", f"{workspace}/node_modules", f"{workspace}/.venv/bin"])
    assert (furnished.lent, furnished.left_out, "dist/app.js" in extras(copy)) == ([".venv"], ["node_modules"], True)


def test_a_later_turn_keeps_what_agy_did_to_ignored_files(workspace, copy):
    turn(workspace, copy, view=True)
    (copy / "logs/a.log").unlink()
    (copy / ".env").write_text("KEY=2")
    lay_out(workspace, {"new.log": "the host's"})
    assert turn(workspace, copy, view=True).lent == [".venv"]
    assert (extras(copy), (copy / ".env").read_text()) == ({".env", "dist/app.js", "new.log"}, "KEY=2")


@pytest.mark.links
def test_a_later_turn_brings_nothing_into_the_patch_or_through_a_link(workspace, copy, tmp_path):
    turn(workspace, copy, view=False)
    (copy / ".gitignore").write_text(RULES.replace(".env\n", ""))
    (tmp_path / "elsewhere").mkdir()
    (copy / "logs").symlink_to(tmp_path / "elsewhere")
    turn(workspace, copy, view=True)
    assert (extras(copy), os.listdir(tmp_path / "elsewhere")) == ({"dist/app.js"}, [])


@pytest.mark.links
def test_without_a_view_a_file_is_copied_if_it_is_both_ignored_and_listed(workspace, copy):
    lay_out(workspace, {".worktreeinclude": ".env\ndist/\n!dist/big.js\n*.log\n!b.log\n", "logs/b.log": ""})
    (workspace / "dist/link").symlink_to(workspace / "src/a.py")
    turn(workspace, copy, view=False)
    assert extras(copy) == {".env", "dist/app.js", "dist/link", "logs/a.log"}
    assert (copy / "dist/link").resolve() == copy / "src/a.py"


def test_the_copy_of_a_partial_clone_can_read_its_history_but_not_push(tmp_path, copy):
    origin = repository(tmp_path / "origin", {"a.txt": "the first text\n"})
    (origin / "a.txt").write_text("the second text\n")
    git(origin, "commit", "-qam", "Second")
    git(origin, "config", "uploadpack.allowFilter", "true")
    git(tmp_path, "clone", "-q", "--filter=blob:none", address_of(origin), "partial")
    objects = sorted((tmp_path / "partial/.git/objects").rglob("*"))
    turn(tmp_path / "partial", copy, view=False)
    assert b"+the first text" in git(copy, "log", "-p")
    assert sorted((tmp_path / "partial/.git/objects").rglob("*")) == objects
    with pytest.raises(subprocess.CalledProcessError):
        git(copy, "push", git(copy, "remote").decode().strip(), "HEAD:refs/heads/pushed")


@pytest.mark.parametrize("original", ["/my/app", "/my own/app"])
@pytest.mark.parametrize(
    "spelling", ['"{}/x"', "'{}/x'", "{escaped}/x", "\"'\" '\"' \\\" >/dev/null; printf %s '{}'/x"]
)
@pytest.mark.posix  # The quoting is that of sh.
def test_a_redirected_command_names_the_copy_however_it_is_quoted(original, spelling):
    copy = Path('/the $store\'s "copy"')
    command = "printf %s " + spelling.format(original, escaped=original.replace(" ", "\\ "))
    assert subprocess.check_output(Redirection({original: copy}).command(command), shell=True).decode() == f"{copy}/x"


def test_the_environment_is_redirected_but_for_what_agy_itself_needs(workspace, copy):
    kept = {"HOME": str(workspace), "CREDENTIALS": f"{workspace}/.env", "OTHER": f"{workspace}-2"}
    env = kept | {"PATH": f"{workspace}/.venv/bin{os.pathsep}/bin", "PYTHONPATH": f"{workspace}/src"}
    moved = kept | {"PATH": f"{copy}/.venv/bin{os.pathsep}/bin", "PYTHONPATH": f"{copy}/src"}
    assert Redirection({str(workspace): copy}).environment(env) == moved


@pytest.mark.links
def test_a_junction_to_a_package_of_the_workspace_leads_to_the_copys_own(workspace, copy, monkeypatch):
    lay_out(workspace, {"node_modules/other.js": ""})
    (workspace / "node_modules/ours").symlink_to(workspace / "src")
    show_links_as_junctions(monkeypatch)
    monkeypatch.setattr("agy_fsm.isolation.copy.file_copies._make_junction", os.symlink)

    turn(workspace, copy, view=True)

    assert os.readlink(copy / "node_modules/ours") == str(copy / "src")

"""Git's own state is compared by meaning, and each change comes with the way back."""

import os
import subprocess
from pathlib import Path

import pytest

from agy_fsm.jobs.secrets import secrets_of_run
from agy_fsm.machine.terms import Posture
from agy_fsm.workspace.changes import patch_file
from agy_fsm.workspace.comparing.git_changes import still_changed
from agy_fsm.workspace.secret_notes import shown_patch
from agy_fsm.workspace.versions import Vault

from ..files import git, lay_out, remove, repository
from ..needs import program

pytestmark = [pytest.mark.git, pytest.mark.sh]
TOKEN = "ghp_a1b2c3d4e5f6a7b8"


def shell(folder, command):
    names = {f"GIT_{who}_{what}": "t@example.invalid" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}
    subprocess.run(["sh", "-ec", command], cwd=folder, env=os.environ | names, check=True, capture_output=True)


def state(folder):
    """As git itself tells it."""
    questions = ("for-each-ref refs/heads refs/tags", "rev-parse --symbolic-full-name HEAD", "ls-files --stage")
    stash = sorted(git(folder, "stash", "list", "--format=%H %gs").splitlines())
    return [*(git(folder, *question.split()) for question in questions), stash]


@pytest.fixture
def project(folder):
    repository(folder, {"a": "1\n", "b": "1\n"})
    shell(
        folder,
        f"""git branch -M main; git branch side; git tag -am v1 v1; git pack-refs --all; git branch loose
        echo 2 > a; git commit -qam second; echo 3 > a; git stash -q; echo 4 > a; git stash -q
        echo 2 > b; git add b; git remote add origin https://me:{TOKEN}@example.invalid/x""",
    )
    return folder


def test_housekeeping_is_no_change(project, watch):
    shell(project, "git worktree add -q --detach ../stale; rm -rf ../stale")
    watched = watch(project)

    shell(
        project,
        """touch a; git status; git pack-refs --all; git gc -q; git worktree prune; git init -q
        git update-index --index-version 4; git update-index --split-index; git update-ref refs/remotes/origin/main HEAD
        git config x.y z; git config --unset x.y; echo '# a comment' >> .git/config; git checkout -q main""",
    )

    assert (watched.found.git, watched.found.git_files, watched.changes) == ([], [], {})


@pytest.mark.parametrize(
    ("command", "kinds"),
    [
        ("git reset -q --soft HEAD~1", ["branch"]),
        ("git reset -q --hard HEAD~1", ["branch", "index"]),
        ("git commit -qm more", ["branch"]),
        ("git branch -qD side loose", ["branch", "branch"]),
        ('git checkout -qb "it\'s/new"', ["HEAD", "branch"]),
        ("git checkout -q --detach", ["HEAD"]),
        ("git tag -d v1; git tag v2", ["tag", "tag"]),
        ("git stash drop -q 'stash@{1}'", ["stash"]),
        ("git stash clear", ["stash", "stash"]),
        ("git reset -q", ["index"]),
        ("echo 5 > b; git add b", ["index"]),
        ("git rm -q --cached a", ["index"]),
        ("rm .git/index", ["index"]),
    ],
)
def test_a_change_is_named_and_its_command_brings_the_old_state_back(project, watch, command, kinds):
    before, watched = state(project), watch(project)

    shell(project, command)

    changes = watched.found.git
    assert [change.kind for change in changes] == kinds
    assert all(change.before != change.after for change in changes)
    assert still_changed(project, changes) == changes
    for change in changes:
        shell(project, change.restore)
    assert state(project) == before
    assert still_changed(project, changes) == []


def test_a_moved_branch_is_told_with_both_commits(project, watch):
    old, older = git(project, "rev-parse", "HEAD", "HEAD~").decode().split()
    watched = watch(project)

    git(project, "reset", "--soft", "HEAD~")

    [change] = watched.found.git
    assert (str(change), change.restore) == (f"branch main: {old} -> {older}", f"git update-ref refs/heads/main {old}")


def test_no_command_is_offered_for_a_commit_that_is_gone(project, watch):
    watched = watch(project)

    shell(project, "rm -rf .git; git init -qb main")

    main = next(change for change in watched.found.git if change.what == "branch main")
    assert (main.restore, main.note) == ("", "the old commit is no longer in the repository")


def test_a_broken_index_is_a_change(project, watch):
    watched = watch(project)

    (project / ".git/index").write_text("broken")

    assert [(change.kind, change.after) for change in watched.found.git] == [("index", "unreadable")]


def test_hooks_and_config_are_kept_and_never_quoted(project, watch):
    lay_out(project, {".git/hooks/pre-push": "mine"})
    config, watched = (project / ".git/config").read_bytes(), watch(project)
    change = "chmod +x" if os.name == "posix" else "echo more >>"  # Windows has no modes.

    shell(
        project,
        f"""echo agy > .git/hooks/pre-commit; {change} .git/hooks/pre-push; git config core.hooksPath /elsewhere
        git remote remove origin; git config url.https://{TOKEN}@example.invalid/.insteadOf x
        echo '*' > .git/info/exclude""",
    )

    found = watched.found
    keys = "core.hookspath set, remote.origin.fetch unset, remote.origin.url unset, url.*.insteadof set"
    assert {change.what: change.note for change in found.git} == {
        "config .git/config": keys,
        "config .git/info/exclude": "modified",
        "hook .git/hooks/pre-commit": "added",
        "hook .git/hooks/pre-push": "modified",
    }
    assert [file.path for file in found.git_files] == [change.path for change in found.git]
    assert Vault(watched.store).content(found.git_files[0].before).data == config
    assert TOKEN not in (watched.store / "changes.json").read_text()
    assert not patch_file(watched.store).exists()
    (project / ".git/config").write_bytes(config)
    assert still_changed(project, found.git) == found.git[1:]


def test_a_remotes_password_is_masked_in_a_patch(project, watch):
    watched = watch(project)

    shell(project, "git remote -v > remotes.txt; echo plain > plain")

    with secrets_of_run(Posture(workspace=str(project))):
        patch = shown_patch(watched.patch, watched.store)

    assert (b"+origin" in patch, TOKEN.encode() in patch) == (True, False)


@pytest.mark.links
def test_the_hooks_folder_is_replaced_by_a_link(project, watch, tmp_path):
    lay_out(project, {".git/hooks/pre-push": "mine"})
    lay_out(tmp_path, {"other/pre-push": "mine"})
    watched = watch(project)

    shell(project, "rm -r .git/hooks; ln -s ../../other .git/hooks")

    kinds = {file.path: file.kind for file in watched.found.git_files}
    assert kinds == {".git/hooks": "added", ".git/hooks/pre-push": "deleted"}


def test_hooks_in_the_working_tree_are_listed_once(folder, watch):
    repository(folder, {"hooks/shown": "1", "sub/a": "", ".gitignore": "hooks/pre-*"})
    lay_out(folder, {"hooks/pre-push": "1"})
    git(folder, "config", "core.hooksPath", "hooks")
    watched = watch(folder / "sub")

    lay_out(folder, {"hooks/shown": "2", "hooks/pre-push": "2", "hooks/pre-commit": "2"})

    assert watched.changes == {"hooks/shown": "modified"}
    assert sorted(change.what for change in watched.found.git) == ["hook hooks/pre-commit", "hook hooks/pre-push"]
    assert sorted(file.path for file in watched.found.private) == ["hooks/pre-commit", "hooks/pre-push"]


@pytest.mark.usefixtures("any_size")
def test_the_removal_of_git_is_one_change(project, watch):
    watched = watch(project)

    remove(project / ".git")

    assert list(map(str, watched.found.git)) == ["repository .git: present -> removed"]
    assert (watched.changes, watched.found.private) == ({}, [])


@pytest.mark.parametrize("place", ["old.git", "app/.git"])
def test_a_moved_git_directory_is_not_new_files_for_undo_to_delete(project, watch, place):
    before, watched = state(project), watch(project)

    shell(project, f"mkdir app; mv .git {place}")

    [change] = watched.found.git
    assert (change.after, watched.changes) == (f"moved to {place}", {})
    shell(project, change.restore)
    assert state(project) == before


@pytest.mark.parametrize("in_repository", [False, True])
def test_git_init_in_the_workspace_itself(folder, watch, in_repository):
    lay_out(folder, {"sub/a": "1"})
    if in_repository:
        repository(folder, {})
    watched = watch(folder / "sub")

    git(folder / "sub", "init", "-q")

    assert ([(change.kind, change.after) for change in watched.found.git], watched.changes) == (
        [("repository", "created")],
        {},
    )


def test_the_first_commit(folder, watch):
    shell(folder, "git init -qb main; echo 1 > a")
    watched = watch(folder)

    shell(folder, "git add a; git commit -qm first")

    for change in watched.found.git:
        shell(folder, change.restore)
    assert git(folder, "status", "--short", "--branch") == b"## No commits yet on main\n?? a\n"


@pytest.mark.beyond_wine("a git that knows reftable")
def test_refs_in_the_reftable_format(folder, watch, monkeypatch):
    newer = Path(program("newer-git")).resolve()  # 2.45 or later
    monkeypatch.setenv("PATH", str(newer.parent), prepend=os.pathsep)
    monkeypatch.setattr("agy_fsm.workspace.git._program", lambda: newer)
    shell(folder, "git init -qb main --ref-format=reftable; echo 1 > a; git add a; git commit -qm first")
    shell(folder, "git branch side; echo 2 > a; git stash -q")
    before, watched = state(folder), watch(folder)

    shell(folder, "git branch -D side; git stash drop; git checkout -q --detach; git gc -q")

    assert [change.kind for change in watched.found.git] == ["HEAD", "branch", "stash"]
    for change in watched.found.git:
        shell(folder, change.restore)
    assert state(folder) == before


def test_a_linked_worktree(project, watch):
    git(project, "worktree", "add", "-q", "../linked", "side")
    linked = project.with_name("linked")
    watched = watch(linked)

    shell(linked, "git commit -q --allow-empty -m here; git config a.b c; git worktree add -q --detach ../third")
    shell(project, "git commit -qm there")

    assert {change.what: change.elsewhere for change in watched.found.git} == {
        "branch main": True,
        "branch side": False,
        f"worktree {project.with_name('third')}": False,
        f"config {project.as_posix()}/.git/config": False,
    }
    assert [file.path for file in watched.found.git_files] == [f"{project.as_posix()}/.git/config"]


def test_a_worktree_inside_the_repository_does_not_double_the_changes(project, watch):
    git(project, "worktree", "add", "-q", "inner", "side")
    watched = watch(project)

    shell(project, "git tag v2; git config a.b c")

    assert [change.what for change in watched.found.git] == ["tag v2", "config .git/config"]


def test_a_nested_repository_has_a_state_of_its_own(folder, watch):
    nested = repository(repository(folder, {}) / "nested one", {"a": "1"})
    git(nested, "branch", "side")
    before, watched = state(nested), watch(folder)

    git(nested, "branch", "-D", "side")

    [change] = watched.found.git
    assert change.what == "branch side in nested one"
    shell(folder, change.restore)
    assert (state(nested), still_changed(folder, [change])) == (before, [])


def test_what_changed_after_the_run_had_ended_is_marked(project, watch):
    watched = watch(project)
    shell(project, "git tag early; git branch late; git config a.b c")
    ended_at = (project / ".git/config").stat().st_ctime + 100
    os.utime(project / ".git/refs/heads/late", (ended_at + 1, ended_at + 1))

    changes = watched.compare(ended_at=ended_at)

    assert {change.kind: change.late for change in changes.git} == {"tag": False, "branch": True, "config": False}

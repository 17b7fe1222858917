"""An isolated copy is the same repository to git, with and without a view, and leads nowhere that it could change."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from agy_fsm.isolation.copy.git_dirs import LARGEST_COPIED
from agy_fsm.isolation.copy.git_index import FEW_ENTRIES
from agy_fsm.workspace.git import locate
from agy_fsm.workspace.private_git import mirror

from ..files import address_of, git, in_a_script, lay_out, remove, repository
from ..needs import program
from . import shapes
from .runs import COMMIT, ISOLATE, doing, view_of
from .trees import everything_in

pytestmark = [pytest.mark.git, pytest.mark.sh]

# The plumbing comes first, since it does not look again at a file of which the index is in doubt.
READS = """diff-files
diff-index HEAD
status
status --porcelain=v2 --branch --show-stash
diff
diff --cached
diff --name-only main
diff --submodule=diff @{upstream}
branch -avv
tag -n
for-each-ref
remote -v
ls-remote
log --all --graph --decorate -p
log -1 FETCH_HEAD
describe --tags --dirty
stash list -p
reflog --all
notes list
ls-files -v --stage --eol
clean -nd
blame -s b.txt
rev-parse @{-1}
bisect log
sparse-checkout list
check-attr -a a.txt one.secret
config user.email
mine
fsck --no-dangling
submodule status --recursive
submodule foreach --recursive 'git status; git branch -avv; git log -p'
-C tools/other status
-C tools/other log --all --decorate
-C inside status
worktree list
rev-parse --show-toplevel --absolute-git-dir""".splitlines()
WRITES = f"""git checkout -qb mine; echo x >> a.txt; {COMMIT} Mine; git tag -d v1; git stash clear; git config a.b c
git worktree repair; git worktree list --porcelain | sed -n 's/^worktree //p' | grep -vxF "$PWD" |
while read -r other; do git worktree remove -ff "$other"; done
git submodule foreach --recursive git reset --hard; git reflog expire --expire=now --all; git gc -q --prune=now; true"""
MANY = {f"many/{number}.txt": f"{number}\n" for number in range(FEW_ENTRIES)}
NEEDS = {
    shapes.reftable: pytest.mark.beyond_wine("a git that knows reftable"),
    shapes.bisecting: pytest.mark.beyond_wine("git bisect, which is a script"),
    shapes.links: pytest.mark.links,
    shapes.git_dir_of_links: pytest.mark.links,
}


@pytest.fixture(params=["no view", pytest.param("view", marks=pytest.mark.linux)])
def in_view(request, host):
    if request.param == "view":
        request.getfixturevalue("views")
        del host.env["AGY_FSM_NO_VIEW"]
    return request.param == "view"


@pytest.fixture
def disk(host):
    """Holds the repository, with all that belongs to it."""
    (folder := host.folder / "disk").mkdir()
    host.env["GIT_CONFIG_GLOBAL"] = str(folder / "home/.gitconfig")
    return folder


def isolated(host, in_view, *steps, options=()):
    reply = host.run(doing(*steps), *ISOLATE, *options)
    assert (view_of(reply) == "private") == in_view, reply.receipt
    return reply


def printing(commands, file):
    lines = (f"echo {shlex.quote(f'$ git {each}')}; git {each}; echo $?" for each in commands)
    return f"({'; '.join(lines)}) 2>&1 | cat > {shlex.quote(str(file))}"


def without_places(text, folder):
    """Without a view the copy has a path of its own, by whose length git also lines up its columns."""
    return re.sub(" +", " ", re.sub(rf"(?<!file://){re.escape(folder.as_posix())}[^\s)']*", "PLACE", text))


@pytest.mark.parametrize("shape", [pytest.param(shape, marks=NEEDS.get(shape, ())) for shape in shapes.SHAPES])
def test_git_prints_the_same_in_the_copy_and_cannot_change_the_original(host, disk, in_view, shape, monkeypatch):
    if shape is shapes.reftable:
        newer = Path(program("newer-git")).resolve().parent
        host.env["PATH"] = f"{newer}:{os.environ['PATH']}"
        monkeypatch.setenv("PATH", host.env["PATH"])
    host.workspace, original, copy = shape(disk), host.temp / "original", host.temp / "copy"
    before = everything_in(disk)
    reply = isolated(host, in_view, printing(READS, copy), WRITES)
    assert reply.verdict == ("SUCCESS", 0), reply.handoff
    assert everything_in(disk) == before
    subprocess.run(printing(READS, original), shell=True, cwd=host.workspace, env=host.env, check=True)
    texts = [file.read_text() for file in (original, copy)]
    expected, found = texts if in_view else (sorted(without_places(t, host.folder).splitlines()) for t in texts)
    assert found == expected
    assert "$ git status\n" in texts[0]
    assert "\n# branch.oid " in texts[0]
    assert "not a git repository" not in texts[0]


def test_a_check_against_the_main_branch_sees_the_feature(host, disk, in_view):
    host.workspace = shapes.feature_branch(disk)
    check = "! git diff --name-only main | xargs grep broken"
    assert isolated(host, in_view, "true", options=("--verify", check))["status"] == "VERIFY_FAILED"


def test_what_the_repositorys_own_rules_ignore_stays_out_of_the_patch(host, disk, in_view):
    host.workspace = shapes.own_settings(disk)
    reply = isolated(host, in_view, "echo x | tee made.tmp LOUD.TMP made.bak seen.txt; git status")
    assert (reply["changed_files"], reply.warnings) == ("1", {"ignored_writes"}), reply.handoff


@pytest.mark.parametrize("files", [{}, MANY], ids=["small", "large"])
def test_apply_writes_a_filtered_file_as_the_user_sees_it(host, disk, in_view, files):
    work = host.workspace = shapes.filtered(disk, files)
    lay_out(work, {"one.secret": "unsaved\n", "three.secret": "third\n"})
    git(work, "add", "three.secret")
    shapes.settled(work)
    steps = "rm *.secret; git checkout -- .; echo more >> two.secret; touch -t 200101010000 *.secret; git status"
    first = isolated(host, in_view, steps)
    host.script(doing("echo again >> three.secret"))
    second = host.call("resume", first["run_id"], "Go on.")
    assert host.call("apply", second["run_id"]).verdict == ("APPLIED", 0)
    texts = [(work / f"{name}.secret").read_text() for name in ("one", "two", "three")]
    assert texts == ["plain\n", "words\nmore\n", "third\nagain\n"]


@pytest.mark.parametrize("files", [{}, MANY], ids=["small", "large"])
def test_mixed_line_ends_and_an_edit_that_keeps_size_and_date_land_exactly(host, disk, files):
    git(disk, "init", "-q", work := disk / "work")
    git(work, "config", "core.autocrlf", "true")
    host.workspace = repository(work, files | {"mixed.txt": "a\r\nb\n", "z.txt": "z\n"})
    dated = shlex.quote(str(work / "z.txt"))
    reply = isolated(host, False, f"echo y > z.txt; touch -r {dated} z.txt; echo c >> mixed.txt")
    assert host.call("apply", reply["run_id"]).verdict == ("APPLIED", 0)
    assert [(work / name).read_bytes() for name in ("mixed.txt", "z.txt")] == [b"a\r\nb\nc\n", b"y\n"]


def test_the_copy_cannot_push(host, disk, in_view):
    work = host.workspace = shapes.submodules(disk)
    git(disk, "init", "-q", "--bare", bare := disk / "bare")
    git(work, "remote", "add", "other", "https://example.invalid/x")
    git(work, "config", "remote.other.pushurl", bare)
    targets = ("origin", "other", bare, address_of(bare), f"--no-verify --recurse-submodules=no --no-signed {bare}")
    pushes = [f"push {target} HEAD:refs/heads/pushed" for target in targets]
    pushes += [f"send-pack {bare} HEAD:refs/heads/pushed", "-C vendor/library push origin HEAD:refs/heads/pushed"]
    before = everything_in(disk)
    isolated(host, in_view, printing(pushes, said := host.temp / "said"))
    assert (everything_in(disk), said.read_text().count("\n128\n")) == (before, len(pushes))
    assert "an isolated copy cannot push" in said.read_text()


def test_no_credential_of_a_remote_reaches_the_store(host, disk, in_view):
    work = host.workspace = shapes.cloned(disk)
    settings = {
        "remote.origin.url": "https://me:hunter2@example.invalid/x",
        "remote.origin.pushurl": "ssh://git:hunter2@example.invalid/x",
        "remote.second.url": "https://hunter2@example.invalid/@y",
        "remote.third.url": "ssh://git@example.invalid:22/z",
        "url.https://hunter2@example.invalid/.insteadOf": "short:",
        "http.https://example.invalid/.extraHeader": "Authorization: Bearer hunter2",
        "credential.helper": "!echo password=hunter2",
    }
    for key, value in settings.items():
        git(work, "config", key, value)
    git(work, "update-ref", "-m", "pull https://me:hunter2@example.invalid/x: Fast-forward", "HEAD", "HEAD~")
    isolated(host, in_view, printing(["remote -v"], said := host.temp / "said"))
    assert [path for path, (_, data) in everything_in(host.store).items() if data and b"hunter2" in data] == []
    addresses = {line.split()[1].replace("example.invalid", "E") for line in said.read_text().splitlines()[1:-1]}
    assert addresses == {"https://E/x", "ssh://git@E/x", "https://E/@y", "ssh://git@E:22/z"}


def test_we_run_none_of_the_repositorys_programs_and_agy_none_of_its_hooks(host, disk, in_view):
    work = host.workspace = shapes.filtered(disk, MANY)
    git(work, "update-index", "--split-index")
    ran = in_a_script(host.temp / "ran")
    lay_out(work, {"one.secret": "dirty\n", ".git/hooks/post-commit": f"#!/bin/sh\ntouch {ran}\ncat\n"})
    (spy := work / ".git/hooks/post-commit").chmod(0o755)
    for key in ("filter.cipher.clean", "filter.cipher.smudge", "core.fsmonitor", "diff.external", "core.pager"):
        git(work, "config", key, spy.as_posix())
    git(work, "config", "core.hooksPath", spy.parent)
    first = isolated(host, in_view, "echo more >> two.secret")
    second = host.call("resume", first["run_id"], "Go on.")
    assert host.call("apply", second["run_id"]).verdict == ("APPLIED", 0)
    assert not (host.temp / "ran").exists()
    git(work, "config", "--remove-section", "filter.cipher")
    isolated(host, in_view, f"{COMMIT} Mine && touch {host.temp}/committed")
    assert [(host.temp / name).exists() for name in ("committed", "ran")] == [True, False]


@pytest.mark.parametrize("size", [1, LARGEST_COPIED + 1], ids=["copied", "borrowed"])
@pytest.mark.beyond_wine("git-lfs")
def test_lfs_finds_its_objects_and_uploads_none(host, disk, in_view, size):
    program("git-lfs")
    git(work := shapes.cloned(disk), "lfs", "install", "--local")
    shapes.commit(work, {".gitattributes": "*.bin filter=lfs -text\n", "big.bin": "first\n"})
    shapes.commit(work, {"big.bin": "second\n"})
    lay_out(work, {".git/lfs/objects/00/00/old": ""})
    os.truncate(work / ".git/lfs/objects/00/00/old", size)
    host.workspace, before = work, everything_in(disk)
    reply = isolated(host, in_view, "git lfs push origin main; git cat-file --filters HEAD~:big.bin > big.bin")
    assert (reply.warnings, everything_in(disk) == before) == (set(), True), reply.handoff
    assert host.call("apply", reply["run_id"]).code == 0
    assert (work / "big.bin").read_text() == "first\n"


@pytest.mark.beyond_wine("git-crypt")
def test_git_crypt_stays_unlocked(host, disk, in_view):
    program("git-crypt")
    git(work := shapes.cloned(disk), "crypt", "init")
    shapes.commit(work, {".gitattributes": "*.secret filter=git-crypt diff=git-crypt\n", "one.secret": "plain words\n"})
    host.workspace = work
    reply = isolated(
        host, in_view, "rm one.secret; git checkout -- .; git cat-file --filters :one.secret >> one.secret"
    )
    assert host.call("apply", reply["run_id"]).code == 0
    assert (work / "one.secret").read_text() == "plain words\n" * 2


def test_a_copy_of_the_second_release_resumes_and_lands(host, disk, in_view):
    """It had a git directory of its own in each working tree, with one branch."""
    work = host.workspace = shapes.linked_worktree(disk)
    first = isolated(host, in_view, "echo first > app/c.txt")
    [home] = (host.store / "copies").iterdir()
    remove(home / "git")
    for name in ("", "library"):
        (git_dir := home / "workspace" / name / ".git").unlink()
        mirror(locate(work / name), git_dir)
        (git_dir / "refs/heads/main").write_bytes(git(work / name, "rev-parse", "HEAD"))
    host.script(doing("git log -p && git -C library log -p && echo second >> app/c.txt"))
    second = host.call("resume", first["run_id"], "Go on.")
    assert host.call("apply", second["run_id"]).verdict == ("APPLIED", 0)
    assert (work / "app/c.txt").read_text() == "first\nsecond\n"


def test_a_folder_of_a_repository_for_dotfiles_is_copied_alone(host):
    host.workspace = repository(host.home, {".profile": "", "project/a.txt": "a\n"}) / "project"
    isolated(host, False, "true")
    [copy] = host.store.glob("copies/*/workspace")
    assert sorted(os.listdir(copy)) == [".git", "a.txt"]


def test_another_worktree_that_is_added_stays_writable_but_cannot_be_removed(host, disk, in_view):
    host.workspace, linked = shapes.with_worktrees(disk), disk / "linked"
    isolated(host, in_view, f"git worktree remove -ff {linked}; touch {linked}/made", options=("--add-dir", linked))
    assert git(linked, "status", "--short") == b"?? made\n"

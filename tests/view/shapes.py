"""Repositories of many shapes. Each function builds one in a folder, and returns the workspace."""

import os
import shutil
import subprocess
from contextlib import suppress

from ..files import address_of, git, lay_out, repository

FILES = {"a.txt": "a\n", "b.txt": "b\n", "app/c.txt": "c\n", "docs/d.txt": "d\n", ".gitignore": "*.log\n"}
# As git-crypt does, it keeps its key in the git directory.
CIPHER = 'tr "$(cat "$(git rev-parse --git-common-dir)/cipher/key")" n-za-m'


def commit(folder, files, message="More"):
    lay_out(folder, files)
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", message)


def with_work(folder):
    """Something staged, something unstaged, something untracked, and something that is about to be added."""
    lay_out(folder, {"a.txt": "staged\n", "new.txt": "new\n", "meant.txt": "meant\n"})
    git(folder, "add", "a.txt")
    git(folder, "add", "-N", "meant.txt")
    lay_out(folder, {"a.txt": "staged\nand not\n"})
    return folder


def settled(folder):
    """Git then trusts its index about every file."""
    for name in git(folder, "ls-files", "-z").decode().split("\0")[:-1]:
        with suppress(FileNotFoundError):
            os.utime(folder / name, (1e9, 1e9), follow_symlinks=os.name == "nt")
    git(folder, "status")
    return folder


def cloned(folder, *options):
    origin = repository(folder / "origin", FILES)
    git(origin, "branch", "-M", "main")
    git(origin, "tag", "-am", "First", "v1")
    commit(origin, {"b.txt": "b2\n"})
    git(origin, "config", "uploadpack.allowFilter", "true")
    git(folder, "clone", "-q", *options, address_of(origin), "work")
    return folder / "work"


def feature_branch(folder, *options):
    work = cloned(folder, *options)
    git(work, "pack-refs", "--all")
    git(work, "checkout", "-qb", "feature/x", "--track", "origin/main")
    commit(work, {"app/c.txt": "broken\n"})
    git(work, "tag", "light")
    git(work, "notes", "add", "-m", "A note")
    for text in ("one\n", "two\n"):
        lay_out(work, {"b.txt": text})
        git(work, "stash", "-q")
    git(work, "fetch", "-q")
    return with_work(work)


def detached(folder):
    git(work := cloned(folder), "checkout", "-q", "v1")
    return with_work(work)


def unborn(folder):
    git(folder, "init", "-qb", "first", "work")
    return with_work(folder / "work")


def _in_conflict(folder, *command):
    git(work := cloned(folder), "checkout", "-qb", "side", "v1")
    commit(work, {"b.txt": "side\n"})
    with suppress(subprocess.CalledProcessError):
        git(work, *command)
    assert git(work, "ls-files", "--unmerged")
    return work


def merging(folder):
    return _in_conflict(folder, "merge", "main")


def rebasing(folder):
    return _in_conflict(folder, "rebase", "main")


def bisecting(folder):
    commit(work := cloned(folder), {"b.txt": "b3\n"})
    git(work, "bisect", "start", "HEAD", "v1")
    return work


def shallow(folder):
    return with_work(cloned(folder, "--depth=1"))


def partial(folder):
    git(work := cloned(folder, "--filter=blob:none"), "log", "-p")
    return with_work(work)


def borrowing(folder):
    cloned(folder)
    git(folder, "clone", "-q", "--shared", "work", "second")
    return with_work(folder / "second")


def sha256(folder):
    git(folder, "init", "-q", "--object-format=sha256", "work")
    return with_work(repository(folder / "work", FILES))


def reftable(folder):
    return feature_branch(folder, "--ref-format=reftable")


def sparse(folder):
    git(work := cloned(folder), "sparse-checkout", "set", "--cone", "--sparse-index", "app")
    return with_work(work)


def odd_index(folder):
    work = repository(folder / "work", FILES | {f"{'long' * 32}/{name}": name for name in "xy"} | {"z": "z"})
    git(work, "update-index", "--index-version=4", "--assume-unchanged", "b.txt")
    git(work, "update-index", "--skip-worktree", "app/c.txt")
    lay_out(work, {"b.txt": "assumed\n", "app/c.txt": "skipped\n"})
    (work / "docs/d.txt").unlink()
    return with_work(work)


def split_index(folder):
    git(work := cloned(folder), "config", "core.splitIndex", "true")
    return with_work(settled(work))


def own_settings(folder):
    work = repository(folder / "work", FILES)
    included = '[alias]\n\tmine = "!echo \\"a;b\\" \\\\\\\\ #"\n'
    included += '[diff]\n\tnoprefix\n[diff "Up.per"]\n\ttextconv = tr a-z A-Z <\n'
    lay_out(folder, {"shared.config": included, "excludes": "*.tmp\n", "work/x.tmp": "", "work/y.bak": ""})
    lay_out(work, {".git/info/exclude": "*.bak\n", ".git/info/attributes": "a.txt diff=Up.per\n"})
    settings = {"include.path": "../../shared.config", "core.excludesFile": "../excludes", "core.fileMode": "false"}
    settings |= {"core.ignoreCase": "true", "core.precomposeUnicode": "true", "core.abbrev": "12"}
    for key, value in (settings | {"extensions.worktreeConfig": "true"}).items():
        git(work, "config", key, value)
    git(work, "config", "--worktree", "diff.context", "0")
    lay_out(work, {"SHOUTED.TMP": ""})
    (work / "b.txt").chmod(0o755)
    return with_work(work)


def settings_by_place(folder):
    lay_out(folder / "home", {".gitconfig": f'[includeIf "gitdir:{folder.as_posix()}/work/"]\n\tpath = at-work\n'})
    lay_out(folder / "home", {"at-work": "[user]\n\temail = me@work.invalid\n[core]\n\tabbrev = 15\n"})
    return with_work(cloned(folder))


def line_ends(folder):
    return with_work(settled(cloned(folder, "-c", "core.autocrlf=true")))


def never_normalised(folder):
    """Git would call b.txt modified, if it had a reason to read it."""
    work = repository(folder / "work", FILES | {"b.txt": "b\r\n"})
    lay_out(work, {".git/info/attributes": "b.txt text\n"})
    return work


def filtered(folder, files=FILES):
    git(folder, "init", "-q", work := folder / "work")
    lay_out(work, {".git/cipher/key": "a-z"})
    for key, value in {"clean": CIPHER, "smudge": CIPHER, "required": "true"}.items():
        git(work, "config", f"filter.cipher.{key}", value)
    secrets = {".gitattributes": "*.secret filter=cipher\n", "one.secret": "plain\n", "two.secret": "words\n"}
    return repository(work, files | secrets)


def links(folder):
    work = repository(folder / "work", FILES)
    (work / "relative").symlink_to("a.txt")
    (work / "absolute").symlink_to(work / "a.txt")
    commit(work, {})
    return settled(work)


def submodules(folder):
    library, work = repository(folder / "library", FILES), cloned(folder)
    git(library, "submodule", "add", "-q", repository(folder / "inner", FILES), "inner")
    commit(library, {})
    for path in ("vendor/library", "unused"):
        git(work, "submodule", "add", "-q", library, path)
    git(work, "submodule", "update", "-q", "--init", "--recursive")
    commit(work, {})
    git(work, "submodule", "deinit", "-f", "unused")
    commit(work / "vendor/library", {"b.txt": "ahead\n"})
    with_work(work / "vendor/library/inner")
    return work


def in_a_submodule(folder):
    return submodules(folder) / "vendor/library"


def nested(folder):
    (work := cloned(folder)).joinpath("empty").mkdir()
    git(with_work(repository(work / "tools/other", FILES)), "branch", "extra")
    return work


def with_worktrees(folder):
    work = feature_branch(folder)
    for place in (folder / "linked", work / "inside", folder / "gone"):
        git(work, "worktree", "add", "-q", place)
    git(work, "worktree", "add", "-q", "--detach", folder / "loose")
    commit(folder / "loose", {"b.txt": "on no branch\n"})
    shutil.rmtree(folder / "gone")
    return work


def linked_worktree(folder):
    with_worktrees(folder)
    git(linked := folder / "linked", "submodule", "add", "-q", repository(folder / "library", FILES), "library")
    git(linked, "sparse-checkout", "set", "--skip-checks", "app", "library")
    return with_work(linked)


def worktree_in_the_main_one(folder):
    return with_work(with_worktrees(folder) / "inside")


def worktree_in_a_bare_repository(folder):
    bare = cloned(folder, "--bare")
    for name in ("one", "two"):
        git(bare, "worktree", "add", "-q", name)
    return with_work(bare / "one")


def git_dir_elsewhere(folder):
    return with_work(cloned(folder, f"--separate-git-dir={folder / 'kept'}"))


def git_dir_of_links(folder):
    """As Android's `repo` lays one out."""
    work = feature_branch(folder)
    (folder / "kept").mkdir()
    for name in ("config", "objects", "refs", "logs", "packed-refs"):
        (work / ".git" / name).symlink_to((work / ".git" / name).rename(folder / "kept" / name))
    return work


SHAPES = [
    *(feature_branch, detached, unborn, merging, rebasing, bisecting, shallow, partial, borrowing, sha256, reftable),
    *(sparse, odd_index, split_index, own_settings, settings_by_place, line_ends, never_normalised, filtered, links),
    *(submodules, in_a_submodule, nested, with_worktrees, linked_worktree, worktree_in_the_main_one),
    *(worktree_in_a_bare_repository, git_dir_elsewhere, git_dir_of_links),
]

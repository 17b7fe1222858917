"""The diff that is reviewed. A git directory of our own makes it, so no filter, driver or hook of the user's runs."""

import os
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ..masking import mask
from ..masking.patches import mask_patch, sides_of_text
from ..masking.secret_files import is_secret_file
from ..paths import listed_within, real, relative
from ..problem import Problem, invalid
from ..text import sample
from ..workspace.git import Repository, Uncomparable, ask_users_git, head_of, locate, names
from ..workspace.private_git import PrivateGit, open_private_git

SIZE_LIMIT = 2 * 1024**2
# They say how a file on disk differs from its blob. None names a program.
_OF_THE_CHECKOUT = r"^core\.(autocrlf|eol|filemode|symlinks)$"
_BINARY_PROBE = 8000  # bytes, in which git looks for a NUL
_GIVE_A_TASK = "Give a task without --base, which says what to review."


class Diff(NamedTuple):
    subject: str  # what it is the diff of, in words
    patch: bytes
    left_out: list[str]  # the changes that it does not show, apart from hidden ones
    sides: dict[str, bytes]  # the whole of its text files, before and after, by their git ids


def diff_of(workspace: Path, base: str, hidden: Sequence[str | Path], ours: Sequence[Path] = ()) -> Diff:
    """From the merge base with `base`, or else from the last commit, to the files as they are. Paths start at the
    workspace. Raises a `Problem` if the diff is empty or too large, or cannot be made."""
    try:
        with tempfile.TemporaryDirectory() as scratch:
            private, repository = _open(workspace, Path(scratch, "git"))
            head = head_of(repository).decode().strip()
            start = _merge_base(private, repository, base) if base else head
            patch, left_out = _since(start, head, private, [*map(Path, hidden)], ours)
            sides = private.blobs(sides_of_text(patch.decode(errors="replace")))
    except Uncomparable as why:
        raise invalid(f"The changes in {workspace} cannot be read: {why}.", _GIVE_A_TASK) from why
    if not patch:
        what = f"changes since the merge base with {base}" if base else "uncommitted changes"
        has = f"{what} only in {sample(left_out)}, which a review leaves out" if left_out else f"no {what}"
        advice = "Give --base with the branch that this one started from, or a task that says what to review."
        raise invalid(f"There is nothing to review: {workspace} has {has}.", advice)
    subject = f"the changes since the merge base with {base} ({start[:12]})" if base else "the uncommitted changes"
    return Diff(subject, patch, left_out, sides)


def masked(diff: Diff) -> str:
    """Every line stays. A guess is held to one line, or code between the two ends of a key would go unreviewed."""
    text = mask_patch(diff.patch, diff.sides.get).decode(errors="replace").replace("\r\n", "\n")
    return "\n".join(line[:1] + mask(line[1:]) for line in text.split("\n"))


def _open(workspace: Path, git_dir: Path) -> tuple[PrivateGit, Repository]:
    private, repository = open_private_git(workspace, git_dir) if locate(workspace) else (None, None)
    if not (private and repository):
        raise invalid(f"No git repository tracks {workspace}, so it has no changes to review.", _GIVE_A_TASK)
    with open(git_dir / "info/attributes", "ab") as attributes:
        attributes.write(b"\n* !diff\n")  # Or a change could have itself shown as binary.
    found = names(ask_users_git(workspace, "config", "-z", "--get-regexp", _OF_THE_CHECKOUT).stdout)
    settings = (*private.settings, *(setting.replace("\n", "=", 1) for setting in found), "core.quotepath=false")
    return replace(private, settings=settings), repository


def _merge_base(private: PrivateGit, repository: Repository, base: str) -> str:
    named = ask_users_git(repository.root, "rev-parse", "--quiet", "--verify", "--end-of-options", base)
    if named.returncode or not (commit := named.stdout.decode().strip()).isalnum():
        raise invalid(f"--base {base} is no branch, tag or commit of this repository.", "Correct it, or fetch it.")
    head = head_of(repository).decode().strip()
    if not (start := head and private.merge_base(commit, head)):
        advice = "Give another; or if the clone is shallow, fetch more of its history."
        raise invalid(f"--base {base} has no commit in common with HEAD.", advice)
    return start


def _since(
    start: str, head: str, private: PrivateGit, hidden: Sequence[Path], ours: Sequence[Path]
) -> tuple[bytes, list[str]]:
    private.respell_index()
    old, folder = private.files_of(start), Path(private.folder)
    committed = old if head == start else private.files_of(head)
    unseen = _as_git_spells([*hidden, *ours], {*old, *committed, *private.listing().blobs_by_path()}, folder)

    def changed(tree: str, *options: str) -> list[str]:
        return names(private.diff(tree, unseen, "--name-only", "--no-renames", "-z", *options))

    before = private.tree_of(old)
    last = before if head == start else private.tree_of(committed)
    staged = changed(last, "--cached")
    untracked = private.untracked(apart_from=unseen)
    nested = [path for path in untracked if path.endswith("/")]
    new = [path for path in untracked if not path.endswith("/")]
    sizes = {path: _size_as_text(Path(private.folder, path)) for path in new if not is_secret_file(path)}
    if sum(sizes.values()) > SIZE_LIMIT:  # Known before git reads any of it.
        raise _too_large(f"The untracked text, of which {max(sizes, key=sizes.__getitem__)} is the largest file,")
    private.intend_to_add(new)
    only_staged = sorted(set(staged).difference(changed(last))) if staged else []
    secret, deleted = [*filter(is_secret_file, changed(before))], set(changed(before, "--diff-filter=D"))
    gone = {path: old[path] for path in deleted.difference(secret)}
    if moved := _moved_into([*hidden, *(folder / path for path in secret)], gone, private):
        before = private.tree_of({path: entry for path, entry in old.items() if path not in moved})
    patch = private.diff(before, [*unseen, *secret], "--find-renames", "--full-index")
    if len(patch) > SIZE_LIMIT:
        raise _too_large("The diff")
    present = (path for path in changed(before, "--diff-filter=d") if path not in secret)
    private.keep_contents([path for path in present if (folder / path).is_file() and _size_as_text(folder / path)])
    notes = [f"{path} (only staged)" for path in only_staged] + [
        f"{path} (moved out of sight)" for path in sorted(moved)
    ]
    return patch, [*secret, *nested, *notes]


def _as_git_spells(places: Iterable[Path], tracked: set[str], folder: Path) -> list[str]:
    """Each place as the disk spells it and as the tracked paths do, since a pathspec matches only one spelling."""
    found = set()
    for place in filter(None, (relative(each, folder) for each in places)):
        within = listed_within(place, tracked, folder) if place != "." else {}
        found |= {place, *(path.removesuffix(rest).rstrip("/") for path, rest in within.items())}
    return sorted(found)


def _moved_into(places: Iterable[Path], deleted: dict[str, str], private: PrivateGit) -> set[str]:
    """The deleted files whose content now lies in one of the places, be it tracked there or not."""
    found = set()
    for place in map(real, places) if deleted else ():
        below = (Path(folder, name) for folder, _, files in os.walk(place) for name in files)
        readable = (file for file in (place, *below) if os.path.isfile(file) and os.access(file, os.R_OK))
        if paths := [file.relative_to(place.parent).as_posix() for file in readable]:
            there = replace(private, root=str(place.parent), folder=str(place.parent))
            found |= there.found_again(deleted.values(), paths)
    return {path for path, entry in deleted.items() if entry in found}


def _size_as_text(file: Path) -> int:
    if file.is_symlink() or not os.access(file, os.R_OK):
        return 0
    with file.open("rb") as content:
        return 0 if b"\0" in content.read(_BINARY_PROBE) else file.stat().st_size


def _too_large(what: str) -> Problem:
    advice = "Review a part: give a nearer --base, a folder as --workspace, or --hide for what is generated."
    return invalid(f"{what} is larger than a review's limit of {SIZE_LIMIT >> 20} MiB.", advice)

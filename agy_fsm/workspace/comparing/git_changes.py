"""How git's own state differs from a snapshot's, by meaning, and the commands that would bring it back."""

import os
import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ..changes import FileChange, GitChange
from ..git import Repository, Uncomparable, locate
from ..private_git import PrivateGit
from ..versions import Vault, same, written_after
from .git_files import describe_file, fingerprint_on_disk
from .git_index import index_change, index_now
from .git_state import GitState, Refs, hook_files, read_refs, settings_files

PRESENT = "present"
_KINDS = {"refs/heads/": "branch", "refs/tags/": "tag"}
_REF_KINDS = ("HEAD", "branch", "tag", "ref")


class GitComparison:
    """One repository, held against its state in a snapshot.

    `prefix` leads to it from `root`. `shared` is false if another worktree's comparison reports what the two share.
    """

    def __init__(self, state: GitState, root: Path, prefix: str, ended_at: float | None, shared: bool) -> None:
        self._state, self._repository = state, state.repository
        self._root, self._prefix, self._ended_at, self._shared = root, prefix, ended_at, shared

    def is_gone(self) -> bool:
        return not _is_git_dir(self._repository.git_dir, self._repository.common_dir)

    def new_place(self, candidates: Iterable[str]) -> str:
        """Which of these folders is the git directory, moved. Empty if none is."""
        found = (path for path in candidates if _is_git_dir(self._root / path, self._root / path))
        return next((path for path in found if (self._root / path).stat().st_ino == self._state.inode), "")

    def removal(self, new_place: str) -> GitChange:
        after = f"moved to {new_place}" if new_place else "removed"
        restore = shlex.join(["mv", f"./{new_place}", self._shown(self._repository.git_dir)]) if new_place else ""
        late = self._late(self._repository.git_dir)
        what = f"repository {self._prefix}.git"
        return GitChange("repository", what, PRESENT, after, restore, late=late, repository=self._prefix)

    def of_refs_and_index(self, private: PrivateGit) -> list[GitChange]:
        before, after = self._state.refs, read_refs(self._repository)
        private = replace(private, root=private.git_dir, folder=private.git_dir)  # The working tree may be gone.
        changes = list(self._of_refs(before, after, private)) if before != after else []
        if index := index_change(private, before.commit, self._repository, after.commit):
            late = self._late(self._repository.git_dir / "index")
            commands = " && ".join(self._command(*command) for command in index.commands)
            changes.append(GitChange("index", "git's index", index.before, index.after, commands, late=late))
        return [change._replace(what=_named(change.what, self._prefix), repository=self._prefix) for change in changes]

    def of_files(self, vault: Vault) -> Iterator[tuple[GitChange, FileChange]]:
        """The hooks and settings that changed."""
        settings = settings_files(self._repository)
        for place in dict.fromkeys([*settings, *hook_files(self._repository), *map(Path, self._state.files)]):
            copy = self._state.files.get(str(place))
            if not copy and not os.path.isfile(place) and not os.path.islink(place):
                continue
            # From the top, so that a file behind a new link counts as gone.
            top, path = Path(place.anchor), place.relative_to(place.anchor).as_posix()
            before, after = copy and vault.settled(copy), vault.capture(top, path)
            if same(before, after):
                continue
            file = FileChange(self._shown(place), before, after, late=self._late(place))
            if change := describe_file("config" if place in settings else "hook", file, vault):
                yield change._replace(repository=self._prefix), file

    def _of_refs(self, before: Refs, after: Refs, private: PrivateGit) -> Iterator[GitChange]:
        old, new = _values(before), _values(after)
        names = [name for name in old | new if old.get(name) != new.get(name) and (self._shared or name == "HEAD")]
        missing = private.missing(old[name] for name in names if old.get(name, "").isalnum() and old[name] != PRESENT)
        held = {*before.worktrees.values()} & {*after.worktrees.values()}
        for name in names:
            kind, what = _kind_and_title(name)
            was, now = old.get(name, ""), new.get(name, "")
            command = [] if was in missing else _restoring(name, was, now, before)
            yield GitChange(
                kind,
                what,
                _worded(was),
                _worded(now),
                self._command(*command) if command else "",
                late=self._late(*self._places_of(name, deleted=not now)),
                elsewhere=f"ref: {name}" in held,
                note="the old commit is no longer in the repository" if was in missing else "",
            )

    def _places_of(self, name: str, deleted: bool) -> list[Path]:
        """The files that a change of this ref writes."""
        common = self._repository.common_dir
        if (common / "reftable").is_dir():
            return [common / "reftable"]
        if name.startswith("refs/"):
            return [common / name, common / "packed-refs"] if deleted else [common / name]
        places = {"HEAD": self._repository.git_dir / "HEAD", "stash": common / "logs/refs/stash"}
        return [places.get(name.partition(" ")[0], common / "worktrees")]

    def _late(self, *places: Path) -> bool:
        return any(written_after(place, self._ended_at) for place in places)

    def _command(self, *arguments: str) -> str:
        top = self._shown(self._repository.root)
        place = [] if top == "." else ["-C", top]
        return shlex.join(["git", *place, *arguments])

    def _shown(self, place: Path) -> str:
        return (place.relative_to(self._root) if place.is_relative_to(self._root) else place).as_posix()


def creation(root: Path, prefix: str, ended_at: float | None) -> GitChange:
    late = written_after(root / prefix / ".git/HEAD", ended_at)
    return GitChange("repository", f"repository {prefix}.git", "", "created", late=late, repository=prefix)


def still_changed(root: Path, changes: Sequence[GitChange]) -> list[GitChange]:
    """Leaves out the changes that have been put back since. One that cannot be looked at stays.

    A ref that has moved on since gets no command, which would drop the user's later commits. Nor does the index then.
    """
    now: dict[str, dict[str, str]] = {}

    def value_now(change: GitChange) -> str:
        folder = root / change.repository
        if change.path:
            return fingerprint_on_disk(change.kind, root / change.path)
        if change.kind == "repository":
            return PRESENT if os.path.lexists(folder / ".git") else ""
        if change.kind == "index":
            return index_now(repository := _repository_at(folder), read_refs(repository).commit)
        if change.repository not in now:
            values = _values(read_refs(_repository_at(folder))).items()
            titled = {_named(_kind_and_title(name)[1], change.repository): _worded(value) for name, value in values}
            now[change.repository] = titled
        return now[change.repository].get(change.what, "")

    left, overtaken = [], set()
    for change in changes:
        try:
            value = value_now(change)
        except (OSError, Uncomparable):
            value = None
        if value == change.before:
            continue
        if change.kind in _REF_KINDS and value not in (None, change.after):
            change = change._replace(restore="", note=f"it has since become {value or '(none)'}")
            if change.kind in ("HEAD", "branch"):
                overtaken.add(change.repository)
        left.append(change)
    return [
        each._replace(restore="") if each.kind == "index" and each.repository in overtaken else each for each in left
    ]


def _repository_at(folder: Path) -> Repository:
    if (repository := locate(folder)) is None or repository.root != folder:
        raise Uncomparable(f"{folder} is no repository")
    return repository


def _is_git_dir(git_dir: Path, common_dir: Path) -> bool:
    return os.path.isfile(git_dir / "HEAD") and os.path.isdir(common_dir / "objects")


def _values(refs: Refs) -> dict[str, str]:
    """Each piece of the state under a name of its own."""
    stash = {f"stash {commit[:7]}": commit for commit in refs.stash}
    return {"HEAD": refs.head} | refs.named | stash | {f"worktree {folder}": PRESENT for folder in refs.worktrees}


def _kind_and_title(name: str) -> tuple[str, str]:
    for namespace, kind in _KINDS.items():
        if name.startswith(namespace):
            return kind, f"{kind} {name.removeprefix(namespace)}"
    return ("ref", f"ref {name}") if name.startswith("refs/") else (name.partition(" ")[0], name)


def _named(what: str, prefix: str) -> str:
    return f"{what} in {prefix.rstrip('/')}" if prefix else what


def _worded(value: str) -> str:
    return _kind_and_title(value.removeprefix("ref: "))[1] if value.startswith("ref: ") else value


def _restoring(name: str, was: str, now: str, before: Refs) -> list[str]:
    """Git's arguments. There are none for a new stash entry or worktree, whose removal could destroy work."""
    if name.startswith("stash "):
        return ["stash", "store", "-m", before.stash[was], was] if was else []
    if name.startswith("worktree "):
        return []
    if was.startswith("ref: "):
        return ["symbolic-ref", name, was.removeprefix("ref: ")]
    itself = ["--no-deref"] if now.startswith("ref: ") or name == "HEAD" else []
    return ["update-ref", *itself, name, was] if was else ["update-ref", *itself, "-d", name]

"""A private copy of a workspace's repository, with its uncommitted work and its history, but without ignored files."""

import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ...files import is_linkless, write_private
from ...frozen import Frozen
from ...workspace.comparing.snapshot import relative_to
from ...workspace.git import Repository, Uncomparable, git, head_of, make_git_dir, names
from ...workspace.private_git import mirror, open_private_git
from ...workspace.versions import lies_in, status_of


class Part(Frozen):
    """The workspace's repository or plain folder, or one nested in it. Paths start at the outermost root."""

    prefix: str  # empty, or ending in a slash
    repository: Repository | None
    files: list[str]
    ignored: list[str]  # a folder that is ignored whole is one entry


class Original(Frozen):
    """What an isolated run is given a copy of."""

    root: Path
    parts: list[Part]
    ours: set[str]  # our own files in it, which stay out of the copy

    @property
    def git_dirs(self) -> list[Path]:
        repositories = filter(None, (part.repository for part in self.parts))
        return [folder for repository in repositories for folder in (repository.git_dir, repository.common_dir)]


def survey(workspace: Path, scratch: Path, exclude: Sequence[Path] = ()) -> Original:
    """Lists what is to be copied, working in a temporary folder under `scratch`. Raises `Uncomparable`."""
    try:
        with tempfile.TemporaryDirectory(dir=scratch) as git_dirs:
            found = list(_parts(workspace, None, Path(git_dirs), exclude))
    except OSError as error:
        raise Uncomparable(f"the copy failed: {error}") from error
    root = found[0][0]
    return Original(root, [part for _, part in found], relative_to(root, exclude))


def copy_to(original: Original, destination: Path, workspace: Path) -> Path:
    """Returns the workspace's place in the copy. Raises `Uncomparable`."""
    place = destination / workspace.relative_to(original.root)
    try:
        place.mkdir(parents=True, exist_ok=True)
        for part in original.parts:
            _copy_history(part.repository, destination / part.prefix / ".git")
            for path in part.files:
                copy_file(original.root, destination, path)
    except OSError as error:
        raise Uncomparable(f"the copy failed: {error}") from error
    return place


def copy_file(root: Path, destination: Path, path: str) -> None:
    """A link that names a place in the original by its absolute path is made to lead to that place in the copy."""
    source, copy = root / path, destination / path
    copy.parent.mkdir(parents=True, exist_ok=True)
    if source.is_symlink() and source.readlink().is_relative_to(root):
        copy.symlink_to(os.path.relpath(source.readlink(), source.parent))
    else:
        shutil.copy2(source, copy, follow_symlinks=False)


def borrowed_history(original: Original, copy: Path) -> dict[str, Path]:
    """What a view must show at which path of the copy, so that git still finds the history that the copy borrows.

    The copy names the original's objects by their path, and in the view it has taken that path itself.
    """
    alternates, shown = copy.with_name("alternates"), {}
    write_private(alternates, b"../borrowed-objects\n")
    for part in original.parts:
        pointer = f"{part.prefix}.git/objects/info/alternates"
        if part.repository and status_of(copy, pointer) and is_linkless(copy / pointer):
            shown[pointer] = alternates
            shown[f"{part.prefix}.git/borrowed-objects"] = (part.repository.common_dir / "objects").resolve()
    return {path: source for path, source in shown.items() if is_linkless(copy / path)}


def _parts(folder: Path, root: Path | None, git_dirs: Path, exclude: Sequence[Path]) -> Iterator[tuple[Path, Part]]:
    """Yields each part with the outermost root, which is not known before the first has been opened."""
    git_dir = git_dirs / str(len(os.listdir(git_dirs)))
    private, repository = open_private_git(folder, git_dir, nested=root is not None)
    top, private = Path(private.root), replace(private, folder=private.root)
    root = root or top
    prefix = "" if top == root else f"{top.relative_to(root).as_posix()}/"
    ours = relative_to(root, exclude)

    def from_root(paths: Sequence[str]) -> list[str]:
        return sorted(path for path in {prefix + path.rstrip("/") for path in paths} if not lies_in(path, ours))

    listed = from_root([*map(os.fsdecode, private.listing().paths()), *private.untracked()])
    files = [path for path in listed if status_of(root, path)]
    yield root, Part(prefix, repository, files, from_root(private.ignored()))
    for path in sorted(set(listed) - set(files)):
        if (root / path / ".git").exists() and is_linkless(root / path):
            yield from _parts(root / path, root, git_dirs, exclude)


def _copy_history(repository: Repository | None, git_dir: Path) -> None:
    if repository is None:  # Or git would take the copy for part of whatever repository lies around our store.
        make_git_dir(git_dir)
        return
    mirror(repository, git_dir)
    if head := head_of(repository):
        (git_dir / "refs/heads/main").write_bytes(head)
    if any(repository.common_dir.glob("objects/pack/*.promisor")):
        _keep_promises(repository, git_dir / "config")


def _keep_promises(repository: Repository, config: Path) -> None:
    """Lets the copy of a partial clone fetch the objects that it lacks from where the original would, but not push."""
    asked = ("config", f"--file={repository.common_dir / 'config'}", "-z", "--get-regexp", r"^(remote|extensions)\.")
    rows = (row.partition("\n") for row in names(git(*asked, cwd=config.parent, accept=(0, 1)).stdout))
    settings = {name: value for name, _, value in rows}
    remotes = [name.removesuffix(".url") for name in settings if name.endswith(".url")]
    for number, remote in enumerate(remotes):
        named = remote == f"remote.{settings.get('extensions.partialclone')}"
        if named or settings.get(f"{remote}.promisor") == "true":
            url = settings[f"{remote}.url"]
            promise = {
                "url": os.path.normpath(repository.root / url) if url.startswith(".") else url,
                "pushurl": os.devnull,
                "promisor": "true",
                "partialclonefilter": settings.get(f"{remote}.partialclonefilter", "blob:none"),
            }
            for name, value in promise.items():
                git("config", f"--file={config}", f"remote.promisor-{number}.{name}", value, cwd=config.parent)

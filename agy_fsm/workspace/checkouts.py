"""The walk over a workspace's repository and those nested in it, and what git says of each."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from ..files import is_folder
from ..frozen import Frozen
from .git import Repository
from .private_git import SUBMODULE, Listing, PrivateGit, open_private_git, without_holders
from .versions import lies_in, relative_to


class Checkout(Frozen):
    """The files of one repository, or of a plain folder. Its paths start at its `folder`."""

    prefix: str  # from the outermost one: empty, or ending in a slash
    git: PrivateGit
    repository: Repository | None
    listing: Listing
    dirty: dict[str, str]  # with their blob ids
    untracked: list[str]
    untracked_folders: list[str]  # the outermost ones, which may be empty
    ignored: list[str]  # as `PrivateGit.ignored_with_holders` gives them
    nested: set[str]  # the folders of other checkouts
    excluded: set[str]

    @property
    def folder(self) -> Path:
        return Path(self.git.folder)

    @property
    def hidden(self) -> set[str]:
        """Ignored paths, our own files, and other checkouts."""
        return {*self.excluded, *self.nested, *(path.rstrip("/") for path in without_holders(self.ignored))}

    def bare_folders(self) -> Iterator[str]:
        """All the untracked ones that are not hidden."""
        root, hidden = self.folder, self.hidden
        pending = [os.path.normpath(top).replace(os.sep, "/") for top in self.untracked_folders]
        while pending:
            if (path := pending.pop()) not in hidden:
                yield path
                children = next(os.walk(root / path), (0, [], 0))[1]
                inside = (f"{path}/{name}".removeprefix("./") for name in children if name != ".git")
                pending += [child for child in inside if not os.path.islink(root / child)]


def checkouts(place: Path, git_dirs: Path, exclude: Sequence[Path], prefix: str = "") -> Iterator[Checkout]:
    """The one that holds `place`, and then those in it. Each gets a private git directory in `git_dirs`."""
    git_dir = git_dirs / str(len(os.listdir(git_dirs)))
    git, repository = open_private_git(place, git_dir, nested=bool(prefix))
    if not (repository and repository.holds_home):
        git = replace(git, folder=git.root)
    folder = Path(git.folder)
    with ThreadPoolExecutor() as pool:
        asked_dirty, asked_ignored = pool.submit(git.dirty), pool.submit(git.ignored_with_holders)
        listing, tops, _ = git.survey("--directory")
    dirty, excluded = asked_dirty.result(), relative_to(folder, exclude)
    # Among the tops, git leaves out a folder that has taken the place of a tracked file.
    folders = [path for path in tops if path.endswith("/")] + [path for path in dirty if is_folder(folder / path)]
    untracked = [path for path in (git.untracked() if folders else tops) if not lies_in(path, excluded)]
    nested = {path.rstrip("/") for path in untracked if path.endswith("/")}
    nested |= {path for path, mode in listing.unwatched().items() if mode == SUBMODULE}
    nested |= {path for path in dirty if os.path.lexists(folder / path / ".git")}
    nested = {path for path in nested if is_folder(folder / path) and not lies_in(path, excluded)}
    ignored = asked_ignored.result()
    yield Checkout(prefix, git, repository, listing, dirty, untracked, folders, ignored, nested, excluded)
    for path in sorted(nested):
        yield from checkouts(folder / path, git_dirs, exclude, f"{prefix}{path}/")

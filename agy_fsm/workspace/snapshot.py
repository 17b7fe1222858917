"""The workspace before a run. Git already has every clean file, so only the others are copied."""

import json
import os
from array import array
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path

from ..files import write_private
from .git import Uncomparable
from .private_git import SUBMODULE, PrivateGit, open_private_git
from .versions import Vault, Version, identity_of, lies_in

MOST_UNTRACKED = 50_000


@dataclass
class Part:
    """The workspace's own repository, or one that is nested in it."""

    prefix: str  # from the workspace: empty, or ending in a slash
    view: PrivateGit
    irregular: dict[str, Version | None]  # dirty, deleted and untracked files
    hidden: list[str]  # ignored paths, our own files, and other parts
    bare_folders: list[str]  # untracked, and so perhaps empty
    ignored_by_identity: dict[str, str]

    @property
    def folder(self) -> Path:
        return Path(self.view.folder)

    @property
    def modes_and_sizes(self) -> Path:
        """Of the tracked files, in the index's order: git keeps only the executable bit."""
        return Path(self.view.git_dir, "modes-and-sizes")


def snapshot(workspace: Path, store: Path, exclude: Sequence[Path] = ()) -> None:
    """Raises `Uncomparable`."""
    try:
        store.mkdir(0o700)
        (store / "views").mkdir(0o700)
        parts = list(_scan(workspace, "", store, Vault(store), exclude))
        records = [vars(part) | {"view": asdict(part.view)} for part in parts]
        write_private(store / "views" / "parts.json", json.dumps(records))
    except OSError as error:
        raise Uncomparable(f"the snapshot failed: {error}") from error


def load_parts(store: Path) -> list[Part]:
    parts = [Part(**record) for record in json.loads((store / "views" / "parts.json").read_text())]
    for part in parts:
        part.view = PrivateGit(**vars(part)["view"])
        part.irregular = {path: fields and Version(*fields) for path, fields in part.irregular.items()}
    return parts


def relative_to(folder: Path, paths: Sequence[Path]) -> set[str]:
    return {path.relative_to(folder).as_posix() for path in paths if path.is_relative_to(folder)}


def _scan(folder: Path, prefix: str, store: Path, vault: Vault, exclude: Sequence[Path]) -> Iterator[Part]:
    view, _ = open_private_git(folder, store / "views" / str(len(os.listdir(store / "views"))), nested=bool(prefix))
    with ThreadPoolExecutor() as pool:
        listing = view.listing()
        dirty, untracked = pool.submit(view.dirty), pool.submit(view.untracked)
        ignored, untracked_folders = pool.submit(view.ignored), pool.submit(view.untracked_folders)
        modes_and_sizes = _modes_and_sizes(folder, listing.paths())
    ours, unwatched = relative_to(folder, exclude), listing.unwatched()
    paths = [path for path in (*dirty.result(), *unwatched, *untracked.result()) if not lies_in(path, ours)]
    if len(untracked.result()) > MOST_UNTRACKED < len(paths):
        raise Uncomparable(f"{folder} holds more than {MOST_UNTRACKED:,} untracked files")
    nested = {path.rstrip("/") for path in paths if path.endswith("/") or unwatched.get(path) == SUBMODULE}
    nested = {path for path in nested if (folder / path).is_dir() and not (folder / path).is_symlink()}
    ignored_paths = {path.rstrip("/") for path in ignored.result()}
    hidden = ours | nested | ignored_paths
    files = [path for path in dict.fromkeys(paths) if path.rstrip("/") not in nested]  # Dirty ones get room first.
    irregular = {path: vault.capture(folder, path, dirty.result().get(path, "")) for path in files}
    bare_folders = list(_walk(folder, untracked_folders.result(), hidden))
    identities = {identity: path for path in ignored_paths if (identity := identity_of(folder / path))}
    part = Part(prefix, view, irregular, sorted(hidden), bare_folders, identities)
    write_private(part.modes_and_sizes, modes_and_sizes)
    yield part
    for path in sorted(nested):
        yield from _scan(folder / path, f"{prefix}{path}/", store, vault, exclude)


def _modes_and_sizes(folder: Path, paths: list[bytes]) -> bytes:
    base, numbers = os.fsencode(folder) + b"/", array("q")
    for path in paths:
        try:
            status = os.lstat(base + path)
            numbers.extend((status.st_mode, status.st_size))
        except OSError:  # Git reports it as deleted.
            numbers.extend((0, 0))
    return numbers.tobytes()


def _walk(folder: Path, tops: list[str], hidden: set[str]) -> Iterator[str]:
    pending = [os.path.normpath(top).replace(os.sep, "/") for top in tops]
    while pending:
        if (path := pending.pop()) not in hidden:
            yield path
            children = next(os.walk(folder / path), (0, [], 0))[1]
            inside = (f"{path}/{name}".removeprefix("./") for name in children if name != ".git")
            pending += [child for child in inside if not os.path.islink(folder / child)]

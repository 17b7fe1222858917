"""The throw-away workspace of a control run, in which agy's changes to the check are left out.

It is a layer over the workspace where there is a view, and otherwise a scratch copy in the store. Either way the
user's files are never written for it, so neither a kill nor a save in the meantime can lose anything.
"""

import os
import shutil
import stat
import time
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from ..checks.demands import demands_of
from ..checks.outputs import written_since
from ..checks.reads import Watch
from ..process.tree import shell_command
from ..request.values import Request
from ..text import sample
from ..workspace.natures import Nature, nature_of
from ..workspace.versions import Content, parents, read, status_of
from .copy import environments
from .copy.file_copies import link_to
from .copy.ignored_files import Furnishing
from .copy.links import Enclosure
from .copy.redirection import Redirection
from .copy.repositories import copy_to, survey
from .policy import Launch, View
from .site import CopyAtOwnPath, Site

LeftOut = Mapping[str, Content | None]  # by their paths from the root, the files as the control run is to find them

# Some caches tell two versions of a file apart only by its size and the second of its last change.
_TELLING_AGE = 2 * 10**9  # nanoseconds
_LONG_AGO = 11 * 365 * 24 * 3600 * 10**9  # a date in 1980, since a zip file can hold no earlier year
_LEVELS_AROUND, _MOST_NEIGHBOURS = 2, 500


class Unmade(Exception):
    """The control run cannot be made. The message says why."""


class ControlSite:
    """`files` is the path by which we reach what the check will see in the place of `root`."""

    borrows = False  # the workspace's installed packages, which the check can then change
    too_large: Sequence[str] = ()  # what it lacks

    def __init__(self, site: Site, root: Path, files: Path, left_out: LeftOut, scratch: Path | None = None) -> None:
        self.site, self._root, self._files, self._left_out = site, root, files, left_out
        for path in sorted(left_out, key=lambda path: left_out[path] is not None):  # A folder may be in a file's way.
            _put(files, path, left_out[path], scratch)
        self._altered = Watch(root / path for path in left_out)
        self._restored = Watch(files / path for path in left_out)

    def outdate_builds(self, since: int, sources: Collection[str]) -> None:
        """Make goes by times alone, and would take what the altered check has built for the old one's work."""
        for file in written_since(self._files, since):
            path = file.relative_to(self._files).as_posix()
            if path not in sources and nature_of(path) is not Nature.PACKAGES and not file.is_symlink():
                os.utime(file, ns=(_LONG_AGO, _LONG_AGO))

    def why_unfair(self) -> str:
        """Empty unless the check has read agy's version of a file, and not the one that it was given."""
        reached = [
            path
            for path in self._left_out
            if self._altered.was_read(self._root / path) and not self._restored.was_read(self._files / path)
        ]
        return f"the check still read agy's {sample(reached)}, by a way that leads to the workspace" if reached else ""


class _InLayer(Site):
    """The check runs in the very view whose files we have changed, and not in a fresh one."""

    def for_check(self, command: str, env: Mapping[str, str]) -> Launch:
        assert self.view
        return self.view.for_agy(self._launch(shell_command(command), env), self.seen_at)


def in_layer(view: View, root: Path, seen_at: Path, depth: int, left_out: LeftOut) -> ControlSite:
    """The view discards all writes. It shows the workspace at `seen_at`, `depth` folders below the root."""
    return ControlSite(_InLayer(root, seen_at, view), root, view.reach(_above(seen_at, depth)), left_out)


def in_scratch_copy(
    request: Request, directory: Path, scratch: Path, ours: Sequence[Path], left_out: LeftOut, scripts: Collection[str]
) -> ControlSite:
    """Copies `directory` and its repository, with the ignored files. Raises `Unmade`, `Uncomparable` or `OSError`."""
    command, workspace = request.terms.posture.verify, Path(request.terms.posture.workspace)
    original = survey(directory, scratch, ours)
    root = _among_its_neighbours(original.root, scratch / "tree")
    place, depth = copy_to(original, root, directory).place, len(directory.relative_to(original.root).parts)
    places = {request.workspace_as_typed or str(workspace): place}
    places |= {str(_above(workspace, depth)): root, str(original.root): root}
    if cargo_target := shared_build_folder():
        places[str(cargo_target)] = scratch / "cargo-target"
    installs = bool(demands_of(command, directory, os.environ).installs_into)
    furnishing, enclosure = Furnishing(original, root, resumed=False), Enclosure(original.root, root, scratch)
    furnishing.for_scratch(whole=installs)
    enclosure.close()
    active = os.environ.get("VIRTUAL_ENV", "")
    if installs and os.path.exists(f"{active}/pyvenv.cfg") and Redirection(places).text(active) == active:
        places[active] = shutil.copytree(active, scratch / "venv", symlinks=True)
    redirection = environments.with_editable_sources(Redirection(places), command, workspace)
    environments.repoint_venvs(redirection, root, place, scratch)
    if outside := environments.installs_outside(redirection, command, place, scratch):
        raise Unmade(f"from a scratch copy, the check would install that copy into {outside}")
    # A script may name the workspace by its path.
    kept = {path: read(root / path, status) for path in scripts if (status := status_of(root, path))}
    moved = {path: _redirected(content, redirection) for path, content in kept.items() if path not in left_out}
    for path in (path for path, content in moved.items() if content != kept[path]):
        _put(root, path, moved[path])
    left_out = {path: content and _redirected(content, redirection) for path, content in left_out.items()}
    control = ControlSite(CopyAtOwnPath(place, workspace, redirection), original.root, root, left_out, scratch)
    control.borrows, control.too_large = enclosure.borrows, [*furnishing.left_out, *enclosure.left_out]
    return control


def shared_build_folder() -> Path | None:
    """One outside the workspace. What a control run built there would later pass for the user's own build."""
    named = os.environ.get("CARGO_TARGET_DIR", "")
    return Path(named) if os.path.isabs(named) and os.path.isdir(named) else None


def _redirected(content: Content, redirection: Redirection) -> Content:
    text = redirection.text(content.data.decode("utf-8", "surrogateescape"))
    return Content(content.mode, text.encode("utf-8", "surrogateescape"))


def _above(folder: Path, levels: int) -> Path:
    return (folder, *folder.parents)[levels]


def _among_its_neighbours(root: Path, tree: Path) -> Path:
    """The place for the copy of `root`. Links stand for what lies around it, since a project may need `../lib`."""
    levels = [level for level in (root, *root.parents) if level.name][:_LEVELS_AROUND]
    place = tree
    for level in reversed(levels):
        place.mkdir(exist_ok=True)
        with suppress(OSError):
            for neighbour in islice(level.parent.iterdir(), _MOST_NEIGHBOURS):
                if neighbour.name not in (level.name, ".git"):
                    link_to(neighbour, place / neighbour.name)
        place /= level.name
    return place


def _put(files: Path, path: str, content: Content | None, scratch: Path | None = None) -> None:
    """Nothing is written through a link that leaves `scratch`, since it could lead to the user's own files."""
    for folder in (files / parent for parent in reversed([*parents(path)])):
        stays_inside = scratch and folder.is_dir() and folder.resolve().is_relative_to(scratch.resolve())
        if (folder.is_symlink() and not stays_inside) or folder.is_file():
            raise Unmade(f"{path} lies behind a link or a file now")
        folder.mkdir(exist_ok=True)
    file, changed_at = files / path, time.time_ns()
    with suppress(FileNotFoundError):
        changed_at = max(changed_at, file.lstat().st_mtime_ns + _TELLING_AGE)
    if file.is_dir() and not file.is_symlink():
        shutil.rmtree(file)
    file.unlink(missing_ok=True)
    if content and stat.S_ISLNK(content.mode):
        file.symlink_to(os.fsdecode(content.data))
    elif content:
        file.write_bytes(content.data)
        file.chmod(stat.S_IMODE(content.mode))
        os.utime(file, ns=(changed_at, changed_at))

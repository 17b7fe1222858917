"""The mounts of each posture. The functions build on one another, since the postures can be combined."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from .mounts import Access, Layout, Mount, lies_below, outermost


def isolated(
    original: Path, copy: Path, lent: Iterable[str], shown: Mapping[str, Path], git_dirs: Iterable[Path]
) -> Layout:
    """Shows the copy in the original's place.

    At the paths `lent` the original's own files show through, and at those of `shown` other files can be read.
    """
    mounts = [Mount(Access.DIRECT, copy, original)]
    mounts += [Mount(Access.READ_ONLY, source, original / name) for name, source in shown.items()]
    for path in (original / name for name in lent):
        mounts.append(Mount.in_place(Access.LAYERED if path.is_dir() else Access.READ_ONLY, path))
    elsewhere = [folder for folder in outermost(git_dirs) if not folder.is_relative_to(original)]
    return Layout((*mounts, *(Mount.in_place(Access.READ_ONLY, folder) for folder in elsewhere)))


def replacing(layout: Layout, copies: Mapping[Path, Path]) -> Layout:
    """Shows a copy in the place of each of these folders."""
    kept = (mount for mount in layout.mounts if mount.target not in copies)
    return Layout((*kept, *(Mount(Access.DIRECT, copy, folder) for folder, copy in copies.items())))


def discarding(layout: Layout, folders: Iterable[Path]) -> Layout:
    """Sends every write in these folders to a private layer."""
    mounts = [
        replace(mount, access=Access.LAYERED) if mount.access is Access.DIRECT else mount for mount in layout.mounts
    ]
    uncovered = [folder for folder in outermost(folders) if not layout.showing(folder)]
    return Layout((*mounts, *(Mount.in_place(Access.LAYERED, folder) for folder in uncovered)))


def shielding(layout: Layout, paths: Iterable[Path]) -> Layout:
    """Keeps every write from these real files and folders. An overlay takes no single file, so that is read-only."""
    uncovered = [path for path in outermost(paths) if not layout.showing(path)]
    shields = [Mount.in_place(Access.LAYERED if path.is_dir() else Access.READ_ONLY, path) for path in uncovered]
    return Layout((*layout.mounts, *shields))


def passing(layout: Layout, folders: Iterable[Path]) -> Layout:
    """Keeps these folders real, although they lie inside one that the layout replaces."""
    replaced = [folder for folder in folders if (mount := layout.showing(folder)) and mount.target != folder]
    return replace(layout, mounts=(*layout.mounts, *(Mount.in_place(Access.DIRECT, folder) for folder in replaced)))


def confined(layout: Layout, writable: Sequence[Path], protected: Sequence[Path]) -> Layout:
    """Makes all read-only but the layout's own mounts and `writable`. The innermost of the paths named decides."""
    opened = [Mount.in_place(Access.DIRECT, folder) for folder in dict.fromkeys(writable) if not layout.showing(folder)]
    layout = Layout((*layout.mounts, *opened), sealed=True)
    for path in sorted(set(protected)):
        around = layout.showing(path)
        if around and around.access is Access.DIRECT and layout.behind(path).exists():
            # A mount point cannot be renamed. A plain folder on the way could be, and then be made anew.
            way = [folder for folder in path.parents if lies_below(folder, around.target)]
            pins = [Mount(Access.DIRECT, layout.behind(folder), folder) for folder in way]
            guard = Mount(Access.READ_ONLY, layout.behind(path), path)
            layout = replace(layout, mounts=(*layout.mounts, *pins, guard))
    return layout

"""The private layers that take a view's writes: one overlay's upper and work folder for each layered mount."""

import os
import shutil
import stat
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from .mounts import Access, Mount, lies_below

assert sys.platform == "linux"

LARGEST_COPIED = 16 * 1024**2


def prepare(layers: Path, mount: Mount) -> None:
    """Makes the mount's layer, or readies the one that an earlier run left."""
    layer = layers / mount.layer_name
    if not (layer / "upper").is_dir():
        (layer / "upper").mkdir(parents=True)
        _imitate(mount.source, layer / "upper")  # An overlay's root shows the upper folder's owner and mode.
    remove(layer / "work")  # A volatile overlay leaves a mark there that forbids a second mount.
    (layer / "work").mkdir()
    for name, path in (("source", mount.source), ("target", mount.target)):
        (layer / name).unlink(missing_ok=True)
        (layer / name).symlink_to(path)


def stack(layers: Path, mount: Mount, earlier: Path) -> bool:
    """Links the mount's layer to the one that it has among the `earlier` layers. False if it has none there."""
    link = layers / mount.layer_name / "earlier"
    link.unlink(missing_ok=True)
    link.symlink_to(earlier / mount.layer_name / "upper")
    return link.is_dir()


def around_mount_points(mount: Mount, points: Sequence[Path], stand_ins: Path) -> Iterator[Mount]:
    """Splits a layered mount whose source has other file systems inside it, which an overlay cannot show.

    A stand-in takes the folder's place, with copies of its files, and each subfolder gets a mount of its own.
    """
    inside = [point for point in points if lies_below(point, mount.source)]
    if mount.access is not Access.LAYERED or not inside:
        yield mount
        return
    stand_in = stand_ins / mount.layer_name
    stand_in.mkdir(parents=True)
    yield Mount(Access.LAYERED, stand_in, mount.target)
    for source in mount.source.iterdir():
        status, readable = source.lstat(), os.access(source, os.R_OK)
        if source.is_symlink() or (source.is_file() and readable and status.st_size <= LARGEST_COPIED):
            shutil.copy2(source, stand_in / source.name, follow_symlinks=False)
        elif source.is_dir():
            (stand_in / source.name).mkdir()
            access = Access.LAYERED if readable else Access.READ_ONLY
            yield from around_mount_points(Mount(access, source, mount.target / source.name), inside, stand_ins)
        else:
            (stand_in / source.name).touch()
            yield Mount(Access.READ_ONLY, source, mount.target / source.name)
    _imitate(mount.source, stand_in)


def remove(folder: Path) -> None:
    """Removes a tree, even if it has folders that their owner may not enter or change, as an overlay leaves them."""
    if not folder.is_dir():
        return
    folder.chmod(0o700)
    for parent, children, _ in os.walk(folder):
        for child in (Path(parent, name) for name in children):
            if not child.is_symlink():
                child.chmod(0o700)
    shutil.rmtree(folder)


def _imitate(model: Path, folder: Path) -> None:
    status = model.stat()
    with suppress(OSError):  # Only root may give a folder away.
        os.chown(folder, status.st_uid, status.st_gid)
    folder.chmod(stat.S_IMODE(status.st_mode) | stat.S_IRUSR | stat.S_IXUSR)
    os.utime(folder, ns=(status.st_atime_ns, status.st_mtime_ns))

"""The hidden files through which a file is replaced, and clearing them away, also after a kill.

A hidden file is first the draft of the new content, and after the swap it is whatever was displaced. Its name holds
a hash of the path and of both contents, so it can be judged with no other record. If it has either content, it is
ours to delete. If it has neither, someone saved it in the instant before the swap, and it goes back.
A hidden folder is one of the path's own, between two spellings of its name.
"""

import errno
import hashlib
import os
import re
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from ...files import is_linkless, open_private
from ...paths import Spellings, folded
from ..versions import Content, parents, read
from .renames import move_to_free_name, swap_in, unfinished

Owner = tuple[int, int]  # user and group
_HIDDEN = re.compile(r"\.agy-fsm-(?P<path>\w{12})-(?P<old>\w+)-(?P<new>\w+)\.(?:a|b|part)")
_NO_MODES = {errno.EPERM, errno.ENOSYS, errno.ENOTSUP, errno.EOPNOTSUPP}
_ABSENT = "none"


def hidden_name(path: str, old: Content | None, new: Content | None) -> str:
    return f".agy-fsm-{_hash(os.fsencode(path))}-{_fingerprint(old)}-{_fingerprint(new)}.a"


def spare_for_folder(root: Path, folder: str) -> Path:
    return (root / folder).parent / f".agy-fsm-{_hash(os.fsencode(folded(folder)))}.folder"


def twin(hidden: Path) -> Path:
    """The second name, which a swap needs where the system cannot exchange two files."""
    return hidden.with_suffix(".b" if hidden.suffix == ".a" else ".a")


def write_draft(draft: Path, content: Content, owner: Owner, replaces: Path | None) -> None:
    """Writes the content under the name `draft`, with the extended attributes of the file that it `replaces`."""
    part = unfinished(draft)
    if stat.S_ISLNK(content.mode):
        os.symlink(os.fsdecode(content.data), part)
        give_to(owner, part)
    else:
        with open_private(part) as file:
            file.write(content.data)
            file.flush()
            os.fsync(file.fileno())  # Some file systems report a full disk only here.
        if replaces:
            _copy_attributes(replaces, part)
        give_to(owner, part)
        _set_mode(part, content.mode)
    os.rename(part, draft)


def keeps_modes(folder: Path, path: str) -> bool:
    """Whether a file in the folder can be told from a program. On FAT, every file is one or none is."""
    trial = unfinished(folder / hidden_name(path, None, None))
    open_private(trial).close()
    try:
        return len({_set_mode(trial, mode) & stat.S_IXUSR for mode in (0o700, 0o600)}) == 2
    finally:
        os.unlink(trial)


def make_owned_folder(folder: Path, hidden: Path) -> None:
    """Makes a folder that belongs to the owner of its parent from the instant that it has its name."""
    os.mkdir(part := unfinished(hidden))
    give_to(owner_at(folder.parent), part)
    os.rename(part, folder)


def owner_at(place: Path) -> Owner:
    status = os.lstat(place)
    return status.st_uid, status.st_gid


def give_to(owner: Owner, place: Path) -> None:
    """Sets the group and the user, as far as we may: only root can give a file away."""
    if sys.platform != "win32" and owner_at(place) != owner:
        for user, group in ((-1, owner[1]), (owner[0], -1)):
            with suppress(OSError):
                os.chown(place, user, group, follow_symlinks=False)


def content_at(place: Path) -> Content | None:
    """What is there, without following a link. A folder or a special file has its mode and no data."""
    try:
        status = os.lstat(place)
    except (FileNotFoundError, NotADirectoryError):
        return None
    if stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode):
        return read(place, status)
    return Content(status.st_mode, b"")


def clear_away(root: Path, paths: Iterable[str]) -> dict[str, Path]:
    """Removes the hidden files of these paths. Returns, for each save that was caught in one, where it is now."""
    by_hash = {_hash(os.fsencode(path)): path for path in paths}
    folders = dict.fromkeys(parent for path in by_hash.values() for parent in reversed(list(parents(path))))
    for folder in folders:
        if os.path.lexists(spare := spare_for_folder(root, folder)) and is_linkless(spare):
            move_to_free_name(spare, root / folder)
    caught, spellings = [], Spellings(root)
    for hidden, name in _hidden_files({root, *(root / spellings.of(folder) for folder in folders)}):
        if path := by_hash.get(name["path"]):
            ours = {name["old"], name["new"]}
            if hidden.suffix == ".part" or _is_a_copy(hidden, root / path, ours):
                _delete(hidden)
            else:
                caught.append((path, hidden, ours))
    return {path: _put_back(hidden, root / path, ours) for path, hidden, ours in caught}


def _hidden_files(folders: Iterable[Path]) -> Iterator[tuple[Path, re.Match[str]]]:
    for folder in filter(is_linkless, filter(os.path.isdir, sorted(folders))):
        with suppress(FileNotFoundError, PermissionError):
            yield from ((folder / name, match) for name in os.listdir(folder) if (match := _HIDDEN.fullmatch(name)))


def _is_a_copy(hidden: Path, place: Path, ours: set[str]) -> bool:
    fingerprint = _fingerprint(content_at(hidden))
    return fingerprint in ours or fingerprint == _fingerprint(content_at(place))


def _put_back(save: Path, place: Path, ours: set[str]) -> Path:
    """Returns a save to its place. If a still later one is there, it gets a visible name instead."""
    if is_linkless(place.parent) and place.parent.is_dir():
        if (there := content_at(place)) is None:
            move_to_free_name(save, place)
            return place
        if _fingerprint(there) in ours:
            save = swap_in(save, place, twin(save))
            if _is_a_copy(save, place, ours):
                _delete(save)
                return place
    visible = save.with_name(f"{place.name[:100]}.saved-{_fingerprint(content_at(save))}")
    os.rename(save, visible)
    return visible


def _delete(file: Path) -> None:
    mode = os.lstat(file).st_mode
    if os.name == "nt" and not mode & stat.S_IWUSR:  # Windows deletes no read-only file.
        os.chmod(file, stat.S_IWUSR)
    if stat.S_ISDIR(mode):
        os.rmdir(file)
    else:
        os.unlink(file)


def _set_mode(file: Path, mode: int) -> int:
    """Returns the mode that the disk gave it."""
    try:
        os.chmod(file, stat.S_IMODE(mode))
    except OSError as error:
        if error.errno not in _NO_MODES:
            raise
    return os.lstat(file).st_mode


def _copy_attributes(source: Path, destination: Path) -> None:
    """Carries over access control lists and labels, as far as we may."""
    if sys.platform == "linux":
        with suppress(OSError):
            for name in os.listxattr(source, follow_symlinks=False):
                with suppress(OSError):
                    os.setxattr(destination, name, os.getxattr(source, name, follow_symlinks=False))


def _fingerprint(content: Content | None) -> str:
    return _ABSENT if content is None else _hash(b"%d " % stat.S_IFMT(content.mode) + content.data)


def _hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:12]

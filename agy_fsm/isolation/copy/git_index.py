"""Making a copied index speak of the copied files.

Git takes a file for unchanged while its inode, dates and size are those that the index has noted. A copy has new ones,
so git would read every file again, and report some that the original does not. `git update-index --refresh` cannot
mend that without running the repository's filters, so we write the numbers ourselves. See gitformat-index(5).

An entry has two readers. agy's git is told to overlook the change time. Our snapshot heeds it, and so reads each file
whose entry has none. We leave it out wherever the snapshot could not get the file's bytes from git, as behind a filter.
"""

import hashlib
import os
import stat
import struct
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from ...files import write_private
from ...workspace.object_ids import blob_id_of_file
from .git_config import Setting

OVERLOOK_CHANGE_TIME = Setting("core.trustctime", "false")
FEW_ENTRIES = 1_000  # so few that the snapshot may as well read them all
_HEADER, _NUMBERS, _WORD = struct.Struct(">4sII"), struct.Struct(">10I"), 0xFFFFFFFF
_SECOND = 10**9
_CLOCK_LAG = 0.02  # Files are dated by a coarser clock than ours.


class _Entry(NamedTuple):
    offset: int
    path: bytes
    blob: bytes


class Copied(NamedTuple):
    """What an entry must know of one file, in the index's own terms."""

    original: tuple[int, int, int] | None  # the seconds of its change time and of its date, and its size
    copy: tuple[int, int, int, int, int, int, int]  # the change time in two parts, device, inode, owner, group, size
    blob: bytes | None


def described(original: os.stat_result | None, copy: os.stat_result, blob: bytes | None) -> Copied:
    seconds, rest = divmod(copy.st_ctime_ns, _SECOND)
    return Copied(
        original and (original.st_ctime_ns // _SECOND, original.st_mtime_ns // _SECOND, original.st_size & _WORD),
        (seconds, rest, copy.st_dev & _WORD, copy.st_ino & _WORD, copy.st_uid, copy.st_gid, copy.st_size & _WORD),
        blob,
    )


def fit_index(
    index: Path, algorithm: str, copy: Path, original: Path | None = None, known: Mapping[str, Copied] = {}
) -> float:
    """Readies the index of the working tree `copy` for a turn, and returns the time before which none may begin.

    `original` is given if the files have just come from there. Those that are `known`, by their whole paths, need no
    second look. Git compares whole seconds, so in that of a file's copying it would miss an edit that keeps its size
    and date.
    """
    dates, data = index.stat(), bytearray(index.read_bytes())
    hash_size = hashlib.new(algorithm, usedforsecurity=False).digest_size
    try:
        entries = list(_entries(data, hash_size))
    except (ValueError, IndexError, struct.error):
        return 0  # Git will say what is wrong with it.
    here, is_large, newest = f"{copy}/", len(entries) > FEW_ENTRIES, -1
    for offset, name, blob in entries:
        path = os.fsdecode(name)
        file = known.get(here + path) or _look_at(path, copy, original, algorithm if is_large else "")
        noted = _NUMBERS.unpack_from(data, offset)
        if file and file.original == (noted[0], noted[2], noted[9]):
            _NUMBERS.pack_into(data, offset, *_renewed(noted, file))
        if file and is_large and file.blob == blob:
            newest = max(newest, file.copy[0])
        else:
            data[offset : offset + 8] = bytes(8)
    data[-hash_size:] = hashlib.new(algorithm, data[:-hash_size], usedforsecurity=False).digest()
    write_private(index, bytes(data))
    os.utime(index, ns=(dates.st_atime_ns, dates.st_mtime_ns))  # Git distrusts an entry that is as new as the index.
    return min(newest, time.time()) + 1 + _CLOCK_LAG


def _entries(data: bytearray, hash_size: int) -> Iterator[_Entry]:
    signature, version, count = _HEADER.unpack_from(data)
    if signature != b"DIRC" or version not in (2, 3, 4):
        raise ValueError("not an index that we know")
    offset, path = _HEADER.size, b""
    for _ in range(count):
        flags = offset + _NUMBERS.size + hash_size
        start, shared = flags + (4 if data[flags] & 0x40 else 2), b""
        if version == 4:  # A path begins with the one before it, less so many bytes.
            dropped = data[start] & 0x7F
            while data[start] & 0x80:
                start += 1
                dropped = (dropped + 1) << 7 | data[start] & 0x7F
            start, shared = start + 1, path[: len(path) - dropped]
        end = data.index(0, start)
        path = shared + data[start:end]
        yield _Entry(offset, path, bytes(data[flags - hash_size : flags]))
        offset = end + 1 if version == 4 else offset + (end - offset + 8) // 8 * 8


def _renewed(noted: tuple[int, ...], file: Copied) -> tuple[int, ...]:
    """Copying keeps a file's date and mode. Git for Windows notes no inode."""
    seconds, rest, device, inode, *owner_and_size = file.copy
    place = (device, inode) if noted[5] else noted[4:6]
    return seconds & _WORD, rest, *noted[2:4], *place, noted[6], *owner_and_size


def _look_at(path: str, copy: Path, original: Path | None, algorithm: str) -> Copied | None:
    """Without an `algorithm`, the file is not read."""
    try:
        status, blob = os.lstat(file := f"{copy}/{path}"), None
        if algorithm and stat.S_ISREG(status.st_mode):
            blob = blob_id_of_file(file, status.st_size, algorithm)
        return described(os.lstat(f"{original}/{path}") if original else None, status, blob)
    except OSError:
        return None
